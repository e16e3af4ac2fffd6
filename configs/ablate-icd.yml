# The rows of `spacy project run ablate-icd`. `set` changes values of the config, and `model` those of its model.
config: icd-paper.cfg
rows:
  base:
    title: Base model
    set:
      components.icd_coder.loss.smoothing: 0.0
      components.icd_coder.loss.bce_weight: 1.0
      components.icd_coder.loss.tversky_weight: 0.0
  smoothing:
    title: Base + smoothing
    against: base
    set:
      components.icd_coder.loss.bce_weight: 1.0
      components.icd_coder.loss.tversky_weight: 0.0
  tversky:
    title: Base + smoothing + Tversky (BLM)
    against: smoothing
  attention-max:
    title: BLM, attention of Eq. 12
    against: tversky
    model: {attention: max}
  attention-mean:
    title: BLM, attention of Eq. 14
    against: tversky
    model: {attention: mean}
  attention-both:
    title: BLM, attention of Eq. 15
    against: tversky
    model: {attention: max+mean}
  nmf:
    title: BLM + NMF
    against: tversky
    model:
      output_init: {"@misc": spacy_clinical.NMF.v1}
  glove-labels:
    title: BLM + GloVe labels
    against: tversky
    model:
      output_init: {"@misc": spacy_clinical.GloVe.v1, epochs: 5, window: null, non_negative: true}
  mogrifier:
    title: BLM, Mogrifier LSTM
    against: tversky
    model: {cell: mogrifier}
  mixing:
    title: BLM + mixing
    against: tversky
    set:
      corpora.train.augmenter: {"@misc": spacy_clinical.MixNotes.v1, share: 0.25}
  back-translation:
    title: BLM + back-translation
    against: tversky
    set:
      corpora.train.augmenter: ${translation}
  glove-words:
    title: BLM + back-translation + GloVe words
    against: back-translation
    set:
      corpora.train.augmenter: ${translation}
    model:
      word_init: {"@misc": spacy_clinical.GloVe.v1, epochs: 10, window: 10}
  grounded:
    title: Terminology-grounded (ours)
    against: tversky
    set:
      components.icd_coder.model: {"@architectures": spacy_clinical.GroundedHAN.v1, terminology: "${terminology}"}
      components.icd_coder.loss: {"@misc": spacy_clinical.CodingLoss.v1}
      initialize.components.icd_coder.phrasings: ${phrasings}
      training.batcher.size: 8
      training.optimizer.learn_rate: 0.002
      training.optimizer.L2: 0.2
      training.optimizer.grad_clip: 5.0
