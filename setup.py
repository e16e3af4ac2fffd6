from pathlib import Path

from setuptools import find_packages, setup

# The module behind each name that a config may use.
PLUGINS = {
    "spacy_factories": {
        "deid_tagger": "deid.tagger:make_deid_tagger",
        "redactor": "deid.redactor:make_redactor",
        "icd_coder": "icd.coder:make_icd_coder",
    },
    "spacy_tokenizers": {"spacy_clinical.Tokenizer.v1": "text.tokenizer:make_tokenizer"},
    "spacy_architectures": {
        "spacy_clinical.BiRnnCrfTagger.v1": "deid.model:build_tagger_model",
        "spacy_clinical.FastTagger.v1": "deid.fast:build_fast_tagger_model",
        "spacy_clinical.ContextualEmbedding.v1": "deid.contextual:build_contextual_embedding",
        "spacy_clinical.FrozenEmbedding.v1": "deid.frozen:build_frozen_embedding",
        "spacy_clinical.TaggerEnsemble.v1": "deid.ensemble:build_tagger_ensemble",
        "spacy_clinical.GroundedHAN.v1": "icd.grounded:build_coder_model",
        "spacy_clinical.GroundedHAN.v2": "icd.pretrained:build_pretrained_model",
        "spacy_clinical.ClosedHAN.v1": "icd.closed:build_closed_model",
    },
    "spacy_misc": {
        "spacy_clinical.ICD10CM.v1": "icd.terminology:make_icd10cm",
        "spacy_clinical.ICD10PCS.v1": "icd.terminology:make_icd10pcs",
        "spacy_clinical.ICD9CM.v1": "icd.terminology:make_icd9cm",
        "spacy_clinical.CombinedTerminology.v1": "icd.terminology:make_combined_terminology",
        "spacy_clinical.CodingLoss.v1": "icd.loss:make_coding_loss",
        "spacy_clinical.NMF.v1": "icd.initialisers:make_nmf",
        "spacy_clinical.GloVe.v1": "icd.initialisers:make_glove",
        "spacy_clinical.MixNotes.v1": "training.mixing:make_note_mixer",
        "spacy_clinical.BackTranslate.v1": "training.back_translation:make_back_translator",
    },
    "spacy_scorers": {
        "spacy_clinical.deid_scorer.v1": "deid.scorer:make_deid_scorer",
        "spacy_clinical.i2b2_scorer.v1": "deid.metrics:make_i2b2_scorer",
        "spacy_clinical.icd_scorer.v1": "icd.scorer:make_icd_scorer",
        "spacy_clinical.mimic_scorer.v1": "icd.scorer:make_mimic_scorer",
    },
    "spacy_readers": {
        "spacy_clinical.Notes.v1": "corpora.notes:make_notes_reader",
        "spacy_clinical.Phrasings.v1": "corpora.phrasings:read_phrasings",
        "spacy_clinical.I2b2.v1": "corpora.standoff:make_i2b2_reader",
        "spacy_clinical.Brat.v1": "corpora.standoff:make_brat_reader",
        "spacy_clinical.AnnotatedNotes.v1": "corpora.standoff:make_annotated_reader",
        "spacy_clinical.CodiEsp.v1": "corpora.codiesp:make_codiesp_reader",
        "spacy_clinical.MimicIII.v1": "corpora.mimic:make_mimic3_reader",
        "spacy_clinical.MimicIV.v1": "corpora.mimic:make_mimic4_reader",
        "spacy_clinical.CodedNotes.v1": "corpora.coded_files:make_coded_reader",
        "spacy_clinical.SynthesisedExcerpts.v1": "training.synthesis:make_excerpt_reader",
        "spacy_clinical.SynthesisedNotes.v1": "training.synthesis:make_note_reader",
        "spacy_clinical.CodingMix.v1": "training.coding_mix:make_coding_mix",
    },
}
# `adapt` rehearses our own notes, so they are installed too.
REHEARSED = {f"spacy_clinical.assets{name}": f"assets{name}".replace(".", "/") for name in ("", ".notes", ".coding")}
FORMATS = {"xlsx": "openpyxl>=3.1", "parquet": "pyarrow>=16", "pdf": "pypdfium2>=5"}
SPARK = ["pyspark>=4", "pandas", FORMATS["parquet"]]
EXPERIMENTS = ["matplotlib>=3.8", "scikit-learn>=1.4", "scipy>=1.12", "sentencepiece"]

setup(
    # spacy.load(name) looks for an installed distribution of that name.
    name="en_clinical_icd_deid",
    version="0.1.0",
    description="Remove identifiers from clinical notes and assign ICD-10-CM codes, offline, with spaCy",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.11",
    packages=[*find_packages(include=["spacy_clinical*", "en_clinical_icd_deid"]), *REHEARSED],
    package_dir=REHEARSED,
    package_data={
        "spacy_clinical": [
            "py.typed",
            "deid/policies/stand_ins.json",
            "deid/site/words.txt",
            "icd/rules/symptoms.tsv",
            "evaluation/audit/report.html",
            "review/page/*",
        ],
        **{package: ["*.txt", "names.tsv", "terms.tsv"] for package in REHEARSED},
        "en_clinical_icd_deid": ["meta.json", "LICENSE-encoder", "pipeline/**/*"],
    },
    install_requires=[
        "spacy>=3.8.21,<3.9",
        "thinc>=10.0,<10.1",
        "spacy-transformers>=2.0.3,<2.1",
        "torch>=2.6",
        "transformers>=5,<6",
        "tokenizers",
        "safetensors",
        "numpy",
        "regex",
        "jellyfish>=1.0",
        "simple-icd-10-cm==1.5.*",
        "faker>=30",
        "platformdirs>=4",
        "filelock",
        "jinja2>=3.1",
        "ijson>=3.2",
        "py3langid>=0.4",
        "striprtf>=0.0.29",
        "typer>=0.15",
        "rich>=13",
    ],
    extras_require={
        "gpu": ["cupy-cuda13x"],
        "experiments": EXPERIMENTS,
        **{name: [package] for name, package in FORMATS.items()},
        "spark": SPARK,
        "formats": list(FORMATS.values()),
        "dev": [
            *EXPERIMENTS,
            *FORMATS.values(),
            *SPARK,
            "build",
            "fhir.resources>=8",
            "hypothesis",
            "mypy",
            "playwright",
            "psutil",
            "pytest",
            "pytest-xdist",
            "python-docx",
            "reportlab",
            "ruff",
            "setuptools>=70.1",
            "types-regex",
        ],
    },
    entry_points={
        "console_scripts": ["spacy-clinical = spacy_clinical.cli.app:app"],
        "spacy_models": ["en_clinical_icd_deid = en_clinical_icd_deid"],
        **{
            group: [f"{name} = spacy_clinical.{target}" for name, target in targets.items()]
            for group, targets in PLUGINS.items()
        },
    },
)
