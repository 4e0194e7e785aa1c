# What the folders beside this file were trained from. They stand for users' saved models: never write them again.
languages: {source: en, target: cs}
data: {train: pairs.tsv, dev: pairs.tsv}
model: {embedding: 16, hidden: 16, character_hidden: 16}
train: {epochs: 150, learning_rate: 0.02, dropout: 0, precision: fp32, device: cpu}
vocabulary_size: 16
output: unfinished
