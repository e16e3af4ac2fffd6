"""A real Spark, with two executor processes."""

import json
import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet
import pytest
from conftest import ROOT, children_running, records
from sample_files import as_parquet

from spacy_clinical.batch.cluster.frames import _checked
from spacy_clinical.batch.errors import RunError
from spacy_clinical.batch.pipeline import Options, Recipe, Task
from spacy_clinical.batch.provenance import pipeline_fingerprint
from spacy_clinical.batch.results import Processor
from spacy_clinical.corpora.notes import read_notes
from spacy_clinical.spark import process_notes

pytestmark = pytest.mark.skipif(not (shutil.which("java") or os.environ.get("JAVA_HOME")), reason="Spark needs Java")


@pytest.fixture
def spark(tmp_path, monkeypatch):
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("SPARK_SCALA_VERSION", "2.13")
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.ui.enabled": "false",
        "spark.local.dir": str(tmp_path / "spark"),
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.files.maxPartitionBytes": "1m",
        # The tests are too short for Java's best compiler to pay.
        **{f"spark.{each}.extraJavaOptions": "-XX:TieredStopAtLevel=1" for each in ("driver", "executor")},
    }
    session = SparkSession.builder.config(map=settings).getOrCreate()
    yield session
    session.stop()
    SparkContext._gateway.proc.stdin.close()


def test_every_note_comes_out_once_as_in_one_process_though_an_executor_dies(spark, cli, tmp_path):
    """One test, since the cluster takes long to start."""
    texts = [note.text for note in read_notes(ROOT / "assets/notes", "dev")[::5]]
    rows = [(number, f"p{number % 5}", text) for number, text in enumerate(texts)]
    rows.append((len(rows), None, "Zelda has no patient id."))
    (tmp_path / "notes").mkdir()
    for part in range(8):
        (tmp_path / f"notes/{part}.parquet").write_bytes(as_parquet([("note_id", "mrn", "report"), *rows[part::8]]))
    (tmp_path / "site.key").write_text("a key for the tests alone")
    flags = "run notes --policy surrogate --key-file site.key --patient-column mrn".split()
    expected = {each["id"]: each for each in records(cli(*flags, "--ids", "keep").stdout)}
    notes = spark.read.parquet(str(tmp_path / "notes"))
    settings = {"text_column": "report", "id_column": "note_id", "patient_column": "mrn", "policy": "surrogate"}
    results = process_notes(notes, **settings, key_file="site.key", keep_columns=["mrn"])
    assert results.dtypes[0] == ("id", "bigint")

    tracker = spark.sparkContext.statusTracker()
    with ThreadPoolExecutor() as background:
        collected = background.submit(results.collect)
        while not any(
            stage and stage.numCompletedTasks for stage in map(tracker.getStageInfo, tracker.getActiveStageIds())
        ):
            assert not collected.done(), collected.result()
            time.sleep(0.01)
        victim, _ = children_running(spark.sparkContext._gateway.proc.pid, "CoarseGrainedExecutorBackend")
        victim.kill()
        assert not collected.done()
        found = [row.asDict(recursive=True) for row in collected.result()]
    assert sorted((each["id"], each.pop("mrn")) for each in found) == [row[:2] for row in rows]
    errors = {each["id"]: error for each in found if (error := each.pop("error"))}
    assert errors == {len(texts): 'its "mrn" names no patient'}
    assert {each["id"]: each for each in found if each["id"] not in errors} == expected

    outcome = cli(*flags, "--engine", "spark", "-o", "out.parquet")
    assert outcome.exit_code == 1, outcome.stderr
    written, crosswalk = (
        pyarrow.parquet.read_table(name).to_pylist() for name in ("out.parquet", "out.parquet.crosswalk/ids")
    )
    old = {each["id"]: int(each["original_id"]) for each in crosswalk}
    assert len(written) == len(old) == len(rows)
    assert {old[each["id"]]: each | {"id": old[each["id"]]} for each in written if not each.pop("error")} == expected
    assert (tmp_path / "out.parquet.crosswalk").stat().st_mode & 0o077 == 0
    manifest = json.loads((tmp_path / "out.parquet.manifest.json").read_text())
    assert manifest["notes"] == {"read": len(rows), "done": len(texts), "failed": 1}
    assert manifest["identifiers"]["PATIENT"] > 10

    with pytest.raises(ValueError, match='no column "text"'):
        process_notes(notes, "redact")


def test_an_executor_with_another_key_refuses(ruled, tmp_path):
    recipe = Recipe(Task.REDACT, ruled, Options(policy="surrogate", key_file=tmp_path / "site.key"))
    (tmp_path / "site.key").write_text("the key of the driver")
    fingerprint = pipeline_fingerprint(Processor(recipe))
    (tmp_path / "site.key").write_text("the key of an executor")
    with pytest.raises(RunError, match="differ from the driver's"):
        _checked(recipe, fingerprint)
