"""The command on Spark: from Parquet to a folder of Parquet."""

import json
import secrets
from datetime import date
from pathlib import Path
from typing import Any

from ..columns import find_field
from ..entries import report
from ..errors import RunError, Unreadable, import_extra
from ..job import Ids, Job
from ..journal import open_journal
from ..provenance import MANIFEST_VERSION, describe
from ..reading.header import ID_NAMES, SAMPLED_ROWS, choose_text
from ..results import Processor
from ..summary import Summary
from ..writing.formats import Format
from ..writing.staging import Staging, publish
from .frames import CROSSWALK, LABELS, transform

# Spark's own sizes suit work that is a thousand times cheaper a byte.
_DEFAULTS = {"spark.sql.files.maxPartitionBytes": "4m", "spark.sql.execution.arrow.maxRecordsPerBatch": "256"}


def _check(job: Job) -> Path:
    flags = {
        "--resume": job.resume,
        "--details": job.details,
        "--crosswalk": job.crosswalk,
        "--line-column": job.columns.line,
        "--workers": job.workers != 1,
        "--gpu": job.recipe.gpu,
    }
    if given := [name for name, value in flags.items() if value]:
        raise RunError(f"{given[0]} does not apply to Spark.")
    if not job.output or job.format not in (None, Format.PARQUET) or not job.inputs.can_be_read_again:
        raise RunError("Spark reads Parquet files, and writes a folder of them that -o names.")
    output = job.output.resolve()
    for path in (output, Path(f"{output}.crosswalk")):
        if path.exists():
            raise RunError(f"{path}: it exists, and Spark's output replaces nothing. Name a new folder.")
    if any(path.resolve() in output.parents for path in job.inputs.paths):
        raise RunError(f"{job.output}: it is inside the input, where a later run would take it for notes.")
    return output


def _session() -> Any:
    spark = import_extra("pyspark.sql", "spark").SparkSession.builder.appName("spacy-clinical").getOrCreate()
    for name, value in _DEFAULTS.items():
        if not spark.sparkContext.getConf().contains(name):
            spark.conf.set(name, value)
    return spark


def _summarise(results: Any) -> Summary:
    def counts(column: str, key: str, amount: str = "1") -> dict[str, int]:
        if column not in results.columns:
            return {}
        items = results.selectExpr(f"explode({column}) AS item").selectExpr(f"{key} AS key", f"{amount} AS amount")
        return dict(items.groupBy("key").sum("amount").orderBy("key").collect())

    summary = Summary()
    summary.done, summary.failed = (results.where(f"error IS {each}").count() for each in ("NULL", "NOT NULL"))
    summary.labels.update(counts(LABELS, "item.label", "item.count"))
    summary.codes.update(counts("codes", "item.code"))
    summary.editions.update(counts("codes", "concat_ws(' ', item.system, item.edition)"))
    return summary


def _run(job: Job, output: Path, work: Path) -> Summary:
    processor, spark = Processor(job.recipe), _session()
    ids = job.ids_under(processor.policy)
    notes = spark.read.parquet(*(str(path.resolve()) for path in job.inputs.paths))
    names = dict.fromkeys(notes.columns)
    text = job.columns.text or choose_text([names, *(row.asDict() for row in notes.take(SAMPLED_ROWS))])
    if not (id_column := job.columns.id or next((name for name in ID_NAMES if find_field(names, name)), None)):
        raise RunError("Spark keeps no order, so the notes need ids. Name their column with --id-column.")
    secret = (processor.secret("ids") or secrets.token_hex(32)) if ids == Ids.RANDOM else None
    columns = job.columns._replace(text=text, id=id_column)
    transform(notes, processor, columns, secret=secret, for_command=True).write.parquet(str(work), mode="overwrite")
    results = spark.read.parquet(str(work))
    if not (summary := _summarise(results)).done:
        causes = "".join(f" One cause: {row.error}." for row in results.select("error").take(1))
        raise RunError(f"No note could be done, so nothing was written.{causes}")
    with Staging(str(work)) as staging:
        if secret:
            # Spark makes its folder afresh, so the one around it keeps it private.
            private = staging.folder(Path(f"{output}.crosswalk"))
            private.chmod(0o700)
            results.select(f"{CROSSWALK}.*").write.parquet(str(private / "ids"))
        manifest = {"format_version": MANIFEST_VERSION, "started": date.today().isoformat(), **summary.as_data()}
        with staging.open(Path(f"{output}.manifest.json")) as file:
            file.write(json.dumps(manifest | describe(job, processor, ids, Format.PARQUET), indent=2).encode() + b"\n")
        results.drop(LABELS, CROSSWALK).write.parquet(str(whole := work.with_name("output")), mode="overwrite")
    publish([*staging.moves, (str(whole), str(output))])
    for line in summary.lines():
        report(line)
    report(f"Ids were replaced. Keep {output.name}.crosswalk private." if secret else "Ids were kept.")
    report(f"Wrote {job.output}." + ' A failed note is a row with its "error".' * bool(summary.failed))
    return summary


def run_on_spark(job: Job) -> int:
    """RETURNS (int): how many notes failed."""
    output = _check(job)
    try:
        with open_journal(output) as journal:
            return _run(job, output, journal.folder / "results").failed
    except Unreadable as error:
        raise RunError(f"{job.inputs.paths[0]}: {error}.") from None
    except Exception as error:
        if not type(error).__module__.startswith(("py4j", "pyspark")):
            raise
        # Its message may quote a row.
        raise RunError(
            f"Spark failed with {type(error).__name__}. It needs Java, Parquet input, and paths that every executor "
            "can reach. Its own log says more."
        ) from None
