# The experiments of scripts/reproduce.py, in the order in which they run. A page shows the output of NAME between
# `<!-- experiment: NAME -->` and `<!-- end -->`. `requires` lists paths and Python modules.

# These get one core each, and take about 9 CPU hours together.
multi30k:
  requires: [data/multi30k]
  commands:
    - nmt compare configs/multi30k-en-cs.yaml seeds=3 train.minutes=12 output=runs/reproduce/multi30k
encs-mix:
  requires: [data/encs-mix]
  commands:
    - >-
      nmt compare configs/encs-mix.yaml 'systems=[word, bpe-16k, hybrid]' train.minutes=30
      output=runs/reproduce/encs-mix
    - python scripts/benchmarks/typos.py runs/reproduce/encs-mix word bpe-16k hybrid
memory:
  requires: [data/libreoffice-encs]
  commands:
    - nmt train configs/libreoffice.yaml output=runs/reproduce/memory
    - nmt train configs/libreoffice.yaml fuzzy_matches=false output=runs/reproduce/plain
    - >-
      python scripts/benchmarks/translation_memory.py runs/reproduce/memory data/libreoffice-encs quality terms
      --baseline runs/reproduce/plain
      --glossary data/libreoffice-encs/glossary.txt --glossary data/libreoffice-encs/ui_lo.txt.xz
    - >-
      python scripts/benchmarks/translation_memory.py runs/reproduce/memory data/libreoffice-encs quality
      --baseline runs/reproduce/plain --split test
small-corpora:
  requires: [data/americasnlp]
  commands:
    - python scripts/benchmarks/small_corpora.py data runs/reproduce/small-corpora shp hch

# A timed experiment runs alone, on all cores, and may use the models above. These take about 100 minutes.
eole:
  timed: true
  requires: [data/multi30k, runs/eole-venv/bin/eole]
  commands:
    - python scripts/benchmarks/speed.py runs/eole-venv/bin/python
hybrid-speed:
  timed: true
  requires: [ctranslate2]
  commands:
    - python scripts/benchmarks/epoch_time.py configs/multi30k-en-cs.yaml
    - python scripts/benchmarks/epoch_time.py configs/libreoffice.yaml fuzzy_matches=false
    - python scripts/benchmarks/ctranslate2_peer.py runs/reproduce/multi30k/{bpe,hybrid} data/multi30k/val.en.gz
busy-machine:
  timed: true
  commands:
    - >-
      python scripts/benchmarks/busy_machine.py configs/multi30k-en-cs.yaml runs/reproduce/multi30k/hybrid
      data/multi30k/val.en.gz
memory-speed:
  timed: true
  commands:
    - python scripts/benchmarks/translation_memory.py runs/reproduce/memory data/libreoffice-encs speed scale
numbers-and-casing:
  timed: true
  commands:
    - python scripts/benchmarks/robustness.py runs/reproduce/plain data/libreoffice-encs/test.{en,cs}.xz
commands:
  timed: true
  commands:
    - python scripts/benchmarks/commands.py configs/encs-mix.yaml
    - python scripts/benchmarks/scoring.py data/encs-mix/train.cs.xz
server:
  timed: true
  requires: [fastapi]
  commands:
    - python scripts/benchmarks/serving.py runs/reproduce/multi30k/hybrid data/multi30k/train.en.gz 20
server-faults:
  timed: true
  requires: [fastapi]
  commands:
    - python scripts/benchmarks/serving_faults.py runs/reproduce/multi30k/hybrid data/multi30k/train.en.gz
scaling:
  timed: true
  commands:
    - python scripts/benchmarks/scale.py
    - python scripts/benchmarks/documents.py runs/reproduce/plain data/libreoffice-encs/train.en.xz --formats docx

# These get one core each, and take about 4 CPU hours together.
units:
  requires: [data/multi30k]
  commands:
    - nmt compare configs/units.yaml output=runs/reproduce/units
vocabularies:
  requires: [data/multi30k]
  commands:
    - nmt compare configs/vocabularies.yaml output=runs/reproduce/vocabularies
    - python scripts/benchmarks/vocabularies.py runs/reproduce/vocabularies
ablations:
  requires: [data/multi30k]
  commands:
    - nmt compare configs/ablations.yaml output=runs/reproduce/ablations
back-translation:
  requires: [data/multi30k]
  commands:
    - python scripts/benchmarks/small_corpora.py data runs/reproduce/small-corpora multi30k
word-similarity:
  requires: [data/wordsim, /usr/share/dictd/gcide.dict.dz, gensim]
  commands:
    - python scripts/benchmarks/words.py data vectors
tagging:
  requires: [data/ud-english-partut, data/ud-czech-cltt]
  commands:
    - python scripts/benchmarks/words.py data tagging
language-model:
  requires: [data/multi30k]
  commands:
    - python scripts/benchmarks/words.py data lm
