"""A run: notes from the inputs, through the pipeline, to the output."""

import json
import secrets
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import date
from itertools import chain, islice
from typing import Any

from .entries import make_entries, report
from .errors import Failure, RunError
from .job import Ids, Job
from .journal import Journal, open_journal
from .provenance import MANIFEST_VERSION, describe, fingerprints, refuse_changes, refuse_other_paths
from .pseudonyms import Pseudonyms
from .reading.inputs import read_inputs
from .results import Processor
from .summary import Summary
from .writing.delivery import check_writable, deliver
from .writing.staging import Staging, are_intact, mark, publish, publishing, size_of


class _Run:
    def __init__(self, job: Job) -> None:
        self._job = job
        if not job.is_stream:
            # Before any note is read, so that the hashes are of what the results came from.
            job.inputs.hashes()
        records = read_inputs(job.inputs, job.columns)
        ahead = list(islice(records, 2))
        if not ahead:
            raise RunError("The input holds no notes.")
        self._is_single = len(ahead) < 2
        if self._is_single and isinstance(failure := ahead[0], Failure):
            raise RunError(f"{failure.where}: {failure.cause}.")
        self._records = chain(ahead, records)
        self._processor = Processor(job.recipe)
        policy = self._processor.policy
        self._ids = job.ids_under(policy)
        if job.crosswalk and self._ids == Ids.KEEP:
            raise RunError("--crosswalk needs --ids random.")
        if policy == "surrogate" and not any("patient" in getattr(record, "context", ()) for record in ahead):
            report("With no --patient-column, all notes count as one patient's and share one date shift.")
        self.summary = Summary()

    def _new_plan(self) -> dict[str, Any]:
        return {"secret": secrets.token_hex(32), "today": date.today().isoformat()}

    def _entries(self, plan: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Those that the summary does not count yet."""
        self._processor.fix_today(date.fromisoformat(plan["today"]))
        # With a key, a patient has the same id in every run, as they have the same surrogates.
        secret = self._processor.secret("ids") or plan["secret"]
        pseudonyms = Pseudonyms(secret, self._job.columns) if self._ids == Ids.RANDOM else None
        records = islice(self._records, self.summary.read, None)
        return make_entries(self._job, records, self._processor, pseudonyms, self.summary, is_single=self._is_single)

    def to_stream(self) -> None:
        with publishing() as staging:
            deliver(self._job, self._entries(self._new_plan()), staging, is_single=self._is_single)

    def _is_finished(self, prints: dict[str, str]) -> bool:
        """Whether this very run has already given all of its files."""
        files = self._job.files
        wanted = [
            files[kind] for kind in files.keys() & {"output", "details", *["crosswalk"] * (self._ids == Ids.RANDOM)}
        ]
        with suppress(OSError, ValueError, KeyError, TypeError):
            manifest = json.loads(files["manifest"].read_bytes())
            if all(path.exists() for path in wanted) and size_of(files["output"]) == manifest["output_bytes"]:
                refuse_changes(manifest["fingerprints"], prints)
                self.summary.done, self.summary.failed = (manifest["notes"][key] for key in ("done", "failed"))
                return True
        return False

    def _start(self, journal: Journal, prints: dict[str, str]) -> dict[str, Any]:
        if self._job.resume and journal.has_entries:
            refuse_changes((plan := journal.read_plan())["fingerprints"], prints)
            refuse_other_paths(plan["paths"], self._job)
            for entry in journal.entries():
                self.summary.add(entry)
            report(f"Resuming after {self.summary.read:,} records.")
            return plan
        self._refuse_a_full_folder()
        if journal.has_entries:
            report("An unfinished run of this output is dropped. --resume would have gone on with it.")
        journal.restart(
            plan := self._new_plan() | {"fingerprints": prints, "paths": [*map(str, self._job.inputs.paths)]}
        )
        return plan

    def _refuse_a_full_folder(self) -> None:
        output = self._job.files["output"]
        if output.is_dir() and any(output.iterdir()):
            raise RunError(f"{output}: the folder is not empty, and a folder is never replaced. Name a new one.")

    def to_files(self, journal: Journal) -> bool:
        """RETURNS: whether there was anything to do."""
        job = self._job
        description = describe(job, self._processor, self._ids, "folder" if job.is_folder else job.chosen_format)
        prints = fingerprints(job, self._processor, description)
        if job.resume and not journal.has_entries and self._is_finished(prints):
            report(f"{job.output} is already complete.")
            return False
        plan = self._start(journal, prints)
        if "moves" not in plan or not are_intact(plan["moves"], plan["marks"]):
            for entry in self._entries(plan):
                journal.append(entry)
            self._refuse_a_full_folder()
            with Staging(str(journal.folder)) as staging:
                deliver(job, journal.entries(), staging, is_single=self._is_single)
                manifest = self._manifest(plan) | {"output_bytes": staging.size(job.files["output"])} | description
                with staging.open(job.files["manifest"]) as file:
                    file.write(json.dumps(manifest, indent=2).encode() + b"\n")
                if not self.summary.failed:
                    staging.remove(job.files["errors"])
            # From here on a resumed run has only to finish the moves.
            journal.write_plan(plan := plan | {"moves": staging.moves, "marks": mark(staging.moves)})
        publish(plan["moves"])
        journal.discard()
        return True

    def _manifest(self, plan: dict[str, Any]) -> dict[str, Any]:
        if changed := self._job.inputs.have_changed():
            report("Warning: the input changed during the run. The manifest has its hashes from the start.")
        inputs = self._job.inputs.hashes()
        if self._ids == Ids.RANDOM:
            inputs = [{name: value for name, value in each.items() if name != "path"} for each in inputs]
        return {
            "format_version": MANIFEST_VERSION,
            "started": plan["today"],
            **self.summary.as_data(),
            "inputs": inputs,
            "inputs_changed": changed,
            "fingerprints": plan["fingerprints"],
        }

    def close(self) -> None:
        files, lines = self._job.files, []
        if self._job.output or not self._is_single:
            lines += self.summary.lines()
            if self._ids == Ids.KEEP:
                lines.append("Ids were kept. If they or the file names identify patients, use --ids random.")
        if self._job.columns.keep:
            lines.append(f"Copied unredacted: {', '.join(self._job.columns.keep)}.")
        if self._ids == Ids.RANDOM and (lines or not sys.stdout.isatty()):
            where = files.get("crosswalk")
            lines.append(
                f"Ids were replaced. {f'Keep {where} private' if where else '--crosswalk would save the old'}."
            )
        if "output" in files:
            errors = f" The failures are in {files['errors'].name}." * bool(self.summary.failed)
            lines.append(f"Wrote {files['output']} and {files['manifest'].name}.{errors}")
        for line in lines:
            report(line)


def run_job(job: Job) -> int:
    """RETURNS (int): how many files or records failed. Raises `RunError` if none could be done."""
    job.check()
    check_writable(job)
    if any(str(path) == "-" for path in job.inputs.paths) and sys.stdin.isatty():
        report("Reading from the keyboard. End the note with Ctrl-D.")
    with ExitStack() as stack:
        journal = None if job.is_stream else stack.enter_context(open_journal(job.files["output"]))
        run = _Run(job)
        if not journal:
            run.to_stream()
        elif not _to_files(run, journal, job):
            return run.summary.failed
    run.close()
    return run.summary.failed


def _to_files(run: _Run, journal: Journal, job: Job) -> bool:
    try:
        return run.to_files(journal)
    except (KeyboardInterrupt, OSError) as error:
        if journal.has_entries and job.inputs.can_be_read_again:
            report(f"Stopped after {run.summary.read:,} records. The same command with --resume will finish the run.")
        if isinstance(error, OSError):
            raise RunError(f"{job.output}: it cannot be written: {error.strerror or type(error).__name__}.") from None
        raise
    except RunError:
        if run.summary.read and not run.summary.done:
            journal.discard()
        raise
