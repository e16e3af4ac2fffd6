# The rows of `spacy project run ablate-deid`. `model` changes values of the config's model.
config: deid-paper.cfg
rows:
  lstm-characters:
    title: LSTM, characters
    against: lstm-characters-words
    model: {cell: lstm, word_width: 0, contextual: null}
  lstm-words:
    title: LSTM, words
    against: lstm-characters-words
    model: {cell: lstm, character_width: 0, contextual: null}
  lstm-contextual:
    title: LSTM, contextual
    against: lstm-characters-words
    model: {cell: lstm, character_width: 0, word_width: 0}
  lstm-characters-words:
    title: LSTM, characters + words
    model: {cell: lstm, contextual: null}
  lstm-characters-contextual:
    title: LSTM, characters + contextual
    against: lstm-characters-words
    model: {cell: lstm, word_width: 0}
  lstm-words-contextual:
    title: LSTM, words + contextual
    against: lstm-characters-words
    model: {cell: lstm, character_width: 0}
  lstm-all:
    title: LSTM, characters + words + contextual
    against: lstm-characters-words
    model: {cell: lstm}
  gru-characters:
    title: GRU, characters
    against: lstm-characters-words
    model: {cell: gru, word_width: 0, contextual: null}
  gru-words:
    title: GRU, words
    against: lstm-characters-words
    model: {cell: gru, character_width: 0, contextual: null}
  gru-contextual:
    title: GRU, contextual
    against: lstm-characters-words
    model: {cell: gru, character_width: 0, word_width: 0}
  gru-characters-words:
    title: GRU, characters + words
    against: lstm-characters-words
    model: {cell: gru, contextual: null}
  gru-characters-contextual:
    title: GRU, characters + contextual
    against: lstm-characters-words
    model: {cell: gru, word_width: 0}
  gru-words-contextual:
    title: GRU, words + contextual
    against: lstm-characters-words
    model: {cell: gru, character_width: 0}
  gru-all:
    title: GRU, characters + words + contextual
    against: lstm-characters-words
    model: {cell: gru}
  ensemble:
    title: GRU + LSTM ensemble
    against: lstm-characters-words
    ensemble: [gru-all, lstm-all]
