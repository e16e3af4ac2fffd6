"""Starts reviews as a user would, and writes the corrections that they leave. Every patient is fictional."""

import json
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

from sample_files import as_lines

from spacy_clinical.batch.columns import Columns
from spacy_clinical.batch.pipeline import Recipe, Task
from spacy_clinical.review.session import Review, open_review


class Client:
    def __init__(self, server):
        self.server = server

    def send(self, path, body=None, **headers):
        """RETURNS: the response, with its body as `content`."""
        connection = HTTPConnection(self.server.hosts[0], timeout=60)
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        response.content = response.read().decode()
        connection.close()
        return response

    def __call__(self, path, **fields):
        """As the page asks. RETURNS: the answer, or the message of a refusal."""
        body, origin = json.dumps(fields) if fields else None, f"http://{self.server.hosts[0]}"
        response = self.send(f"/{self.server.token}/{path}", body, Origin=origin)
        return json.loads(response.content) if response.status == 200 else response.content


@contextmanager
def reviewing(notes, model="en_clinical_icd_deid", columns=None, **settings):
    """notes: a path, or texts to write to notes.jsonl in the working folder."""
    if not isinstance(notes, str):
        Path("notes.jsonl").write_text(as_lines({"id": f"n{at}", "text": text} for at, text in enumerate(notes)))
    paths = [Path(notes if isinstance(notes, str) else "notes.jsonl")]
    review = Review(paths, columns or Columns(), Recipe(Task.RUN, model), Path("corrections.jsonl"), **settings)
    with open_review(review) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield Client(server)
        finally:
            server.shutdown()


def write_corrections(path, notes, *, sample=None, total=None, undone=()):
    """notes: by id, the text, the patient and the words that are names. The pipeline was shown to find none."""
    model = {"name": "en_tests", "version": "1", "sha256": "0" * 64}
    pipeline = {"model": model, "settings": {"redactor": {"policy": "tags"}}}
    drawn = sample and {"seed": 0, "ids": sample}
    events = [{"event": "start", "notes": total or len(notes), "sample": drawn, "pipeline": pipeline}]
    for id, (text, patient, names) in notes.items():
        opened = {"text": text, "patient": patient, "context": {}, "spans": [], "codes": None}
        spans = [{"start": (at := text.index(name)), "end": at + len(name), "label": "PATIENT"} for name in names]
        events += [{"event": "open", "id": id, **opened}, {"event": "mark", "id": id, "spans": spans}]
        events += [{"event": "done", "id": id, "tasks": ["identifiers"]}] * (id not in undone)
    Path(path).write_text(as_lines({"format_version": 1, **event} for event in events))
    return str(path)
