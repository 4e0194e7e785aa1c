"""The translator: preprocessing, the search engine, terminology and postprocessing."""

# These are defined here so that `nmt --help` can show them without importing torch.
DEFAULT_BEAM_SIZE = 5
DEFAULT_BATCH_SIZE = 256
