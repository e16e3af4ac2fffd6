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
        "spacy_clinical.ContextualEmbedding.v1": "deid.contextual:build_contextual_embedding",
        "spacy_clinical.GroundedHAN.v1": "icd.model:build_coder_model",
    },
    "spacy_misc": {"spacy_clinical.ICD10CM.v1": "icd.terminology:make_icd10cm"},
    "spacy_scorers": {
        "spacy_clinical.deid_scorer.v1": "deid.scorer:make_deid_scorer",
        "spacy_clinical.icd_scorer.v1": "icd.scorer:make_icd_scorer",
    },
    "spacy_readers": {
        "spacy_clinical.Notes.v1": "corpora.notes:make_notes_reader",
        "spacy_clinical.Phrasings.v1": "corpora.phrasings:read_phrasings",
        "spacy_clinical.SynthesisedExcerpts.v1": "training.synthesis:make_excerpt_reader",
        "spacy_clinical.SynthesisedNotes.v1": "training.synthesis:make_note_reader",
    },
}

setup(
    # spacy.load(name) looks for an installed distribution of that name.
    name="en_clinical_icd_deid",
    version="0.1.0",
    description="Remove identifiers from clinical notes and assign ICD-10-CM codes, offline, with spaCy",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.11",
    packages=find_packages(include=["spacy_clinical*", "en_clinical_icd_deid"]),
    package_data={
        "spacy_clinical": ["py.typed"],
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
        "typer>=0.15",
        "rich>=13",
    ],
    extras_require={
        "gpu": ["cupy-cuda13x"],
        "dev": ["build", "hypothesis", "mypy", "pytest", "ruff", "setuptools>=70.1", "types-regex"],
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
