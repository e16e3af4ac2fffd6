title: "spacy_clinical"
description: "Train, package and evaluate en_clinical_icd_deid (docs/training.md), and rerun the papers (docs/experiments.md)."

vars:
  # -1 trains on the CPU; 0 is the first GPU.
  gpu_id: -1
  notes: "assets/notes"
  # More notes, for the coder alone.
  coding: "assets/coding"
  phrasings: "assets/phrasings"
  encoder: "sentence-transformers/all-MiniLM-L6-v2"
  deid_steps: 15000
  fast_steps: 18000
  # The pipeline that labels the open text.
  teacher: "en_clinical_icd_deid"
  # cross-validate: the folds, and the steps of each one's training.
  folds: 3
  fold_steps: 1000
  # 0 keeps the shipped encoders of phrases and codes.
  pretrain_steps: 6000
  icd_steps: 4000
  # A local folder of corpora, which `spacy project assets --extra` copies from.
  corpora: "corpora"
  # A Python that has Presidio and Philter, for the benchmarks. Without one they are left out.
  presidio_python: "peers/bin/python"
  # The experiments: a corpus, the rows to run, and values of the config to change, as "key=value key=value".
  icd_corpus: "codiesp"
  icd_path: "assets/corpora/codiesp/codiesp.zip"
  deid_corpus: "assets/corpora/meddocan/corpus.tar.gz"
  deid_test_corpus: ""
  deid_test_split: "test"
  rows: "all"
  settings: ""
  # export-spans: with no pipeline, the corpus's own spans are written.
  export_format: "i2b2"
  export_pipeline: ""
  export_folder: "training/export"

directories: ["training", "metrics", "assets/corpora"]

# All are optional. An asset that is already in place is kept, so a local copy spares the download below it.
assets:
  - {dest: "assets/corpora/gazetteers/surnames.tsv.gz", url: "${vars.corpora}/gazetteers/surnames.tsv.gz", extra: true}
  - {dest: "assets/corpora/gazetteers/first_names.tsv.gz", url: "${vars.corpora}/gazetteers/first_names.tsv.gz", extra: true}
  - {dest: "assets/corpora/gazetteers/hospitals.tsv.gz", url: "${vars.corpora}/gazetteers/hospitals.tsv.gz", extra: true}
  - {dest: "assets/corpora/gazetteers/places.tsv.gz", url: "${vars.corpora}/gazetteers/places.tsv.gz", extra: true}
  - {dest: "assets/corpora/gazetteers/occupations.tsv.gz", url: "${vars.corpora}/gazetteers/occupations.tsv.gz", extra: true}
  - dest: "assets/corpora/icd10cm/icd10cm-drug-April-1-2026-XML.xml.gz"
    url: "${vars.corpora}/icd10cm/icd10cm-drug-April-1-2026-XML.xml.gz"
    extra: true
  - dest: "assets/corpora/icd10cm/icd10cm-neoplasm-April-1-2026-XML.xml.gz"
    url: "${vars.corpora}/icd10cm/icd10cm-neoplasm-April-1-2026-XML.xml.gz"
    extra: true
  - dest: "assets/corpora/icd10cm/icd10cm-eindex-April-1-2026-XML.xml.gz"
    url: "${vars.corpora}/icd10cm/icd10cm-eindex-April-1-2026-XML.xml.gz"
    extra: true
  - dest: "assets/corpora/icd10cm/index-2020-entries.tsv.gz"
    url: "${vars.corpora}/icd10cm/index-2020-entries.tsv.gz"
    extra: true
  - dest: "assets/corpora/icd10cm/index-2024-see-references.tsv.gz"
    url: "${vars.corpora}/icd10cm/index-2024-see-references.tsv.gz"
    extra: true
  - dest: "assets/corpora/synonyms/disease_synonyms.tsv.gz"
    url: "${vars.corpora}/synonyms/disease_synonyms.tsv.gz"
    extra: true
  - dest: "assets/corpora/synonyms/abbreviations.tsv.gz"
    url: "${vars.corpora}/synonyms/abbreviations.tsv.gz"
    extra: true
  - dest: "assets/corpora/gems/2018-ICD-10-CM-General-Equivalence-Mappings.zip"
    url: "${vars.corpora}/gems/2018-ICD-10-CM-General-Equivalence-Mappings.zip"
    extra: true
  - dest: "assets/corpora/icd10pcs/icd10pcs_index_2025.xml.gz"
    url: "${vars.corpora}/icd10pcs/icd10pcs_index_2025.xml.gz"
    extra: true
  - {dest: "assets/corpora/dev-notes/notes.txt", url: "${vars.corpora}/dev-notes/notes.txt", extra: true}
  - {dest: "assets/corpora/aci-bench/train.csv", url: "${vars.corpora}/aci-bench/train.csv", extra: true}
  - {dest: "assets/corpora/aci-bench/valid.csv", url: "${vars.corpora}/aci-bench/valid.csv", extra: true}
  - {dest: "assets/corpora/codiesp/codiesp.zip", url: "${vars.corpora}/codiesp/codiesp.zip", extra: true}
  - {dest: "assets/corpora/meddocan/corpus.tar.gz", url: "${vars.corpora}/meddocan/corpus.tar.gz", extra: true}
  - dest: "assets/corpora/icd9cm/ICD-9-CM-v32-master-descriptions.zip"
    url: "${vars.corpora}/icd9cm/ICD-9-CM-v32-master-descriptions.zip"
    extra: true
  - dest: "assets/corpora/icd10pcs/zip-file-3-2026-icd-10-pcs-codes-file.zip"
    url: "${vars.corpora}/icd10pcs/zip-file-3-2026-icd-10-pcs-codes-file.zip"
    extra: true
  - dest: "assets/corpora/mts-dialog/MTS-Dialog-TrainingSet.csv"
    url: "${vars.corpora}/mts-dialog/MTS-Dialog-TrainingSet.csv"
    extra: true
  - dest: "assets/corpora/mts-dialog/MTS-Dialog-ValidationSet.csv"
    url: "${vars.corpora}/mts-dialog/MTS-Dialog-ValidationSet.csv"
    extra: true
  - dest: "assets/corpora/mts-dialog/MTS-Dialog-TestSet-1-MEDIQA-Chat-2023.csv"
    url: "${vars.corpora}/mts-dialog/MTS-Dialog-TestSet-1-MEDIQA-Chat-2023.csv"
    extra: true
  - dest: "assets/corpora/mts-dialog/MTS-Dialog-TestSet-2-MEDIQA-Sum-2023.csv"
    url: "${vars.corpora}/mts-dialog/MTS-Dialog-TestSet-2-MEDIQA-Sum-2023.csv"
    extra: true
  # `spacy project assets` cannot copy a folder.
  - {dest: "assets/corpora/primock57/notes", description: "The folder notes of github.com/babylonhealth/primock57", extra: true}
  - {dest: "assets/corpora/cardioccc-en/all_dev.json.gz", url: "${vars.corpora}/cardioccc-en/all_dev.json.gz", extra: true}
  - dest: "assets/corpora/uner-english-ewt/en_ewt-ud-train.iob2.gz"
    url: "${vars.corpora}/uner-english-ewt/en_ewt-ud-train.iob2.gz"
    extra: true
  - {dest: "assets/corpora/wikigold/wikigold.conll.txt", url: "${vars.corpora}/wikigold/wikigold.conll.txt", extra: true}
  - {dest: "assets/corpora/wnut17/wnut17train.conll", url: "${vars.corpora}/wnut17/wnut17train.conll", extra: true}
  - {dest: "assets/corpora/broad-twitter-corpus/a.conll", url: "${vars.corpora}/broad-twitter-corpus/a.conll", extra: true}
  - {dest: "assets/corpora/broad-twitter-corpus/b.conll", url: "${vars.corpora}/broad-twitter-corpus/b.conll", extra: true}
  - {dest: "assets/corpora/broad-twitter-corpus/g.conll", url: "${vars.corpora}/broad-twitter-corpus/g.conll", extra: true}
  - dest: "assets/corpora/aci-bench/train.csv"
    url: "https://raw.githubusercontent.com/wyim/aci-bench/b909b2bb9cf1d19de08df15cddde7bd0179665e4/data/challenge_data/train.csv"
  - dest: "assets/corpora/aci-bench/valid.csv"
    url: "https://raw.githubusercontent.com/wyim/aci-bench/b909b2bb9cf1d19de08df15cddde7bd0179665e4/data/challenge_data/valid.csv"
  - dest: "assets/corpora/codiesp/codiesp.zip"
    url: "https://zenodo.org/record/3837305/files/codiesp.zip"
  - dest: "assets/corpora/meddocan/corpus.tar.gz"
    url: "https://codeload.github.com/PlanTL-GOB-ES/SPACCC_MEDDOCAN/tar.gz/783a6df385c975b328c99bcffb54196a9ba4078a"
  - dest: "assets/corpora/icd9cm/ICD-9-CM-v32-master-descriptions.zip"
    url: "https://www.cms.gov/medicare/coding/icd9providerdiagnosticcodes/downloads/icd-9-cm-v32-master-descriptions.zip"
  - dest: "assets/corpora/icd10pcs/zip-file-3-2026-icd-10-pcs-codes-file.zip"
    url: "https://www.cms.gov/files/zip/2026-icd-10-pcs-codes-file.zip"
  - dest: "assets/corpora/mts-dialog/MTS-Dialog-TrainingSet.csv"
    url: "https://raw.githubusercontent.com/abachaa/MTS-Dialog/3ff0801933608d6f570468c13125125fb5cabdea/Main-Dataset/MTS-Dialog-TrainingSet.csv"
  - dest: "assets/corpora/mts-dialog/MTS-Dialog-ValidationSet.csv"
    url: "https://raw.githubusercontent.com/abachaa/MTS-Dialog/3ff0801933608d6f570468c13125125fb5cabdea/Main-Dataset/MTS-Dialog-ValidationSet.csv"
  - dest: "assets/corpora/mts-dialog/MTS-Dialog-TestSet-1-MEDIQA-Chat-2023.csv"
    url: "https://raw.githubusercontent.com/abachaa/MTS-Dialog/3ff0801933608d6f570468c13125125fb5cabdea/Main-Dataset/MTS-Dialog-TestSet-1-MEDIQA-Chat-2023.csv"
  - dest: "assets/corpora/mts-dialog/MTS-Dialog-TestSet-2-MEDIQA-Sum-2023.csv"
    url: "https://raw.githubusercontent.com/abachaa/MTS-Dialog/3ff0801933608d6f570468c13125125fb5cabdea/Main-Dataset/MTS-Dialog-TestSet-2-MEDIQA-Sum-2023.csv"
  - dest: "assets/corpora/wnut17/wnut17train.conll"
    url: "https://raw.githubusercontent.com/leondz/emerging_entities_17/e52a2d2a71ac1a051ca2d532eef28653c5c02603/wnut17train.conll"
  - dest: "assets/corpora/broad-twitter-corpus/a.conll"
    url: "https://raw.githubusercontent.com/GateNLP/broad_twitter_corpus/0c45ef7b1924a6b8115bceab388781590b1b553a/a.conll"
  - dest: "assets/corpora/broad-twitter-corpus/b.conll"
    url: "https://raw.githubusercontent.com/GateNLP/broad_twitter_corpus/0c45ef7b1924a6b8115bceab388781590b1b553a/b.conll"
  - dest: "assets/corpora/broad-twitter-corpus/g.conll"
    url: "https://raw.githubusercontent.com/GateNLP/broad_twitter_corpus/0c45ef7b1924a6b8115bceab388781590b1b553a/g.conll"

workflows:
  all: ["train-deid", "train-icd", "package", "evaluate"]

# The readers synthesise the training text as they go, so training needs no step before it. An optional corpus
# cannot be a dep, so no command is skipped as unchanged.
commands:
  - name: "train-deid"
    help: "Label the open text, then train the tagger's accurate profile and its fast one"
    script:
      - "python -m spacy_clinical.cli.project label-open-text '${vars.teacher}' assets/labels assets/corpora training/open-text"
      - "python -m spacy train configs/deid.cfg --output training/deid --gpu-id ${vars.gpu_id} --paths.notes '${vars.notes}' --training.max_steps ${vars.deid_steps} --components.deid_tagger.model.contextual.name '${vars.encoder}'"
      - "python -m spacy train configs/deid-fast.cfg --output training/deid-fast --gpu-id ${vars.gpu_id} --paths.notes '${vars.notes}' --training.max_steps ${vars.fast_steps} --components.deid_tagger.model.contextual.name '${vars.encoder}'"
    deps: ["configs/deid.cfg", "configs/deid-fast.cfg", "${vars.notes}"]
    outputs_no_cache: ["training/deid/model-last", "training/deid-fast/model-last"]
    no_skip: true

  - name: "cross-validate"
    help: "Tag each file of notes with a network that never saw it, and list the leaks and the doubtful labels"
    script:
      - "python -m spacy_clinical.cli.project cross-validate configs/deid-fast.cfg '${vars.notes}' en_clinical_icd_deid/pipeline metrics/cross-validation --folds ${vars.folds} --steps ${vars.fold_steps} --gpu-id ${vars.gpu_id}"
    no_skip: true

  - name: "list-words"
    help: "List the ordinary words of our own notes, which a known name does not erase"
    script:
      - "python -m spacy_clinical.cli.project list-words assets/notes spacy_clinical/deid/site/words.txt"
    no_skip: true

  - name: "train-icd"
    help: "Pretrain the coder's encoders, then train its scorer"
    script:
      - "python -m spacy_clinical.cli.project pretrain configs/icd.cfg '${vars.phrasings}' '${vars.notes}' assets/corpora training/encoders.bin --steps ${vars.pretrain_steps}"
      - "python -m spacy train configs/icd.cfg --output training/icd --gpu-id ${vars.gpu_id} --paths.notes '${vars.notes}' --paths.coding '${vars.coding}' --paths.phrasings '${vars.phrasings}' --paths.encoders training/encoders.bin --training.max_steps ${vars.icd_steps}"
    deps: ["configs/icd.cfg", "${vars.notes}"]
    outputs_no_cache: ["training/icd/model-last"]
    no_skip: true

  - name: "package"
    help: "Put the newly trained components into en_clinical_icd_deid, and build a wheel in dist"
    script:
      - "python -m spacy_clinical.cli.project assemble training/deid/model-last training/icd/model-last en_clinical_icd_deid --fast training/deid-fast/model-last --notes '${vars.notes}' --coding '${vars.coding}' --corpora assets/corpora"
      - "python -m pip wheel . --no-deps --wheel-dir dist"
    outputs_no_cache: ["en_clinical_icd_deid/pipeline"]
    no_skip: true

  - name: "evaluate"
    help: "Score the packaged pipeline, run the open corpora through the command line, and compare it with its peers"
    script:
      - "python -m spacy_clinical.cli.project evaluate en_clinical_icd_deid/pipeline '${vars.notes}' assets/corpora metrics"
      - "python -m spacy_clinical.cli.project evaluate-deid en_clinical_icd_deid/pipeline '${vars.notes}' assets metrics"
      - "python -m spacy_clinical.cli.project evaluate-icd en_clinical_icd_deid/pipeline '${vars.notes}' '${vars.coding}' assets metrics"
      - "python benchmarks/leaks.py --peers-python '${vars.presidio_python}' --notes '${vars.notes}'"
      - "python benchmarks/speed.py --presidio-python '${vars.presidio_python}'"
    deps: ["en_clinical_icd_deid/pipeline"]
    outputs_no_cache: ["metrics/scores.json"]
    no_skip: true

  - name: "ablate-coder"
    help: "Measure what each stage of the packaged coder adds"
    script:
      - "python -m spacy train configs/icd.cfg --output training/icd-no-context --gpu-id ${vars.gpu_id} --paths.notes '${vars.notes}' --paths.coding '${vars.coding}' --paths.phrasings '${vars.phrasings}' --training.max_steps ${vars.icd_steps} --components.icd_coder.model.reads_context false"
      - "python -m spacy_clinical.cli.project ablate-coder en_clinical_icd_deid/pipeline training/icd-no-context/model-last '${vars.notes}' '${vars.coding}' assets metrics/ablation.json"
    no_skip: true

  - name: "codiesp-diagnoses"
    help: "Train the coder's architecture on CodiEsp's diagnoses, and score it on the test cases"
    script:
      - "python -m spacy train configs/codiesp.cfg --output training/codiesp-diagnoses --gpu-id ${vars.gpu_id}"
      - "python -m spacy_clinical.cli.project evaluate-codiesp training/codiesp-diagnoses/model-last assets/corpora/codiesp/codiesp.zip metrics/codiesp-diagnoses.json"
    no_skip: true

  - name: "codiesp-procedures"
    help: "The same for its ICD-10-PCS procedures, with encoders of their own"
    script:
      - "python -m spacy_clinical.cli.project pretrain configs/codiesp-procedures.cfg assets/procedures assets/notes assets/corpora training/procedure-encoders.bin --steps 800"
      - "python -m spacy train configs/codiesp-procedures.cfg --output training/codiesp-procedures --gpu-id ${vars.gpu_id}"
      - "python -m spacy_clinical.cli.project evaluate-codiesp training/codiesp-procedures/model-last assets/corpora/codiesp/codiesp.zip metrics/codiesp-procedures.json --procedures"
    no_skip: true

  - name: "ablate-icd"
    help: "Run the coding paper's experiment, or go on with it"
    script:
      - "python -m spacy_clinical.cli.experiments icd '${vars.icd_corpus}' '${vars.icd_path}' --rows '${vars.rows}' --settings '${vars.settings}' --gpu-id ${vars.gpu_id}"
    no_skip: true

  - name: "ablate-deid"
    help: "Run the de-identification paper's experiment, or go on with it"
    script:
      - "python -m spacy_clinical.cli.experiments deid '${vars.deid_corpus}' --test-corpus '${vars.deid_test_corpus}' --test-split '${vars.deid_test_split}' --rows '${vars.rows}' --settings '${vars.settings}' --gpu-id ${vars.gpu_id}"
    no_skip: true

  - name: "export-spans"
    help: "Write a corpus as i2b2 XML or brat, with its own spans or a pipeline's"
    script:
      - "python -m spacy_clinical.cli.experiments export '${vars.deid_corpus}' '${vars.export_folder}' --split '${vars.deid_test_split}' --format '${vars.export_format}' --pipeline '${vars.export_pipeline}' --gpu-id ${vars.gpu_id}"
    no_skip: true

  - name: "benchmark-scaling"
    help: "Measure a run's memory against its number of notes, and its time against a note's length"
    script:
      - "python benchmarks/scaling.py"
    no_skip: true

  - name: "benchmark-adaptation"
    help: "Adapt to each invented site from 50 of its notes, and score its others and the development notes"
    script:
      - "python benchmarks/adaptation.py"
    no_skip: true

  - name: "benchmark-training"
    help: "Time training steps at MIMIC-III's shape"
    script:
      - "python benchmarks/training.py --gpu-id ${vars.gpu_id}"
    no_skip: true
