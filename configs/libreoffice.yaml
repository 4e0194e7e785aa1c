# A translation memory: the Czech LibreOffice guides. data/README.md describes the corpus.
languages: {source: en, target: cs}
data:
  train: {source: ../data/libreoffice-encs/train.en.xz, target: ../data/libreoffice-encs/train.cs.xz}
  dev: {source: ../data/libreoffice-encs/dev.en.xz, target: ../data/libreoffice-encs/dev.cs.xz}
  test: {source: ../data/libreoffice-encs/test.en.xz, target: ../data/libreoffice-encs/test.cs.xz}
fuzzy_matches: true
train: {epochs: 3}
output: ../runs/libreoffice
