"""What the reader does when the service fails, against a small imitation of it on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from graphdsl.executor.readers import bigquery as reader
from tests.executor.readers.bigquery_support import PROJECT, TableReading
from tests.support import fails

bigquery = pytest.importorskip("google.cloud.bigquery")

ROWS = [(n, {"n": [n]}) for n in range(10)]
SCHEMA = {"fields": [{"name": "n", "type": "INTEGER"}]}
MOST_ROWS_IN_A_RESPONSE = 3  # the service may send fewer than were asked for
HANG_UP = None, None


class Service(BaseHTTPRequestHandler):
    """One table. `server.faults` has the `(status, reason)` of the next answers of each kind."""

    def do_POST(self):
        job = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = {"state": "DONE"}
        if self.server.job_faults:
            fault = {"reason": self.server.job_faults.pop(0), "message": "the job failed"}
            status |= {"errorResult": fault, "errors": [fault]}
        self.server.jobs[job["jobReference"]["jobId"]] = job | {"status": status}
        self.answer("query", self.server.jobs[job["jobReference"]["jobId"]])

    def do_GET(self):
        url = urlsplit(self.path)
        *_, kind, name = url.path.split("/")
        if kind == "tables":
            reference = {"projectId": PROJECT, "datasetId": "data", "tableId": name}
            self.answer("table", {"tableReference": reference, "schema": SCHEMA})
        elif kind == "jobs":
            self.answer("job", self.server.jobs[name])
        else:
            self.send_page(self.server.jobs[name], dict(parse_qsl(url.query)))

    def send_page(self, job, asked):
        is_count = "COUNT" in job["configuration"]["query"]["query"]
        cells = [len(ROWS)] if is_count else range(len(ROWS))
        start = int(asked.get("pageToken") or asked.get("startIndex", 0))
        end = start + min(int(asked["maxResults"]), MOST_ROWS_IN_A_RESPONSE)
        page = {"jobReference": job["jobReference"], "jobComplete": True, "schema": SCHEMA}
        page["totalRows"] = str(len(cells))
        if rows := [{"f": [{"v": str(cell)}]} for cell in cells[start:end]]:
            page |= {"rows": rows} | ({"pageToken": str(end)} if end < len(cells) else {})
        self.answer("page", page)

    def answer(self, kind, body):
        self.server.authorizations.add(self.headers["Authorization"])
        waiting = self.server.faults.get(kind)
        status, reason = waiting.pop(0) if waiting else (200, None)
        if status is None:
            return
        if reason:
            body = {"error": {"code": status, "message": reason, "errors": [{"reason": reason}]}}
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setattr(bigquery, "DEFAULT_RETRY", bigquery.DEFAULT_RETRY.with_delay(0.001, 0.001))
    monkeypatch.setattr(reader, "PAGE_ROWS", 4)
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.jobs, server.faults, server.authorizations = {}, {}, set()
        server.job_faults = []
        server.reading = TableReading(f"127.0.0.1:{server.server_port}", "t", 1234)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def queries(service):
    return [job["configuration"]["query"]["query"] for job in service.jobs.values()]


def test_short_responses_lose_no_row_and_no_credentials_are_sent(service):
    assert service.reading.fill().rest() == ROWS
    assert service.authorizations == {None}
    assert queries(service)[1:] == [
        "SELECT t.`n` AS c0 FROM `test-project`.`data`.`t` AS t "
        "FOR SYSTEM_TIME AS OF TIMESTAMP_MILLIS(1234) ORDER BY t.`n`"
    ]


@pytest.mark.parametrize("kind", ["table", "query", "job", "page"])
def test_passing_faults_are_tried_again(service, kind):
    service.reading.fill()
    service.faults[kind] = [(503, "backendError"), (403, "rateLimitExceeded"), HANG_UP]
    assert service.reading.rest() == ROWS
    assert service.faults[kind] == []
    assert len(queries(service)) == 2  # a query is paid for once


@pytest.mark.parametrize(
    ("status", "reason", "code"),
    [
        (400, "invalidQuery", "INVALID_ARGUMENT"),
        (400, "resourcesExceeded", "RESOURCE_EXHAUSTED"),
        (403, "accessDenied", "PERMISSION_DENIED"),
        (403, "quotaExceeded", "RESOURCE_EXHAUSTED"),
    ],
)
def test_a_lasting_fault_is_raised_and_the_next_read_goes_on(service, status, reason, code):
    before = service.reading.fill().take(4)
    service.faults["page"] = [(status, reason)]
    with fails(code, f"test-project.data.t@1234: .*{reason}"):
        service.reading.take(1)
    assert before + service.reading.rest() == ROWS


def test_an_expired_result_is_queried_again(service):
    before = service.reading.fill().take(4)
    service.faults["page"] = [(404, "notFound")]
    assert before + service.reading.rest() == ROWS
    assert len(queries(service)) == 3


def test_retries_end_at_the_deadline_or_when_patience_runs_out(service, monkeypatch):
    service.reading.fill()
    service.faults["table"] = [(503, "backendError")] * 100_000
    with fails("DEADLINE_EXCEEDED"):
        service.reading.take(1, timeout=0.05)
    monkeypatch.setattr(reader, "_PATIENCE", 0.05)
    with fails("UNAVAILABLE", "did not answer"):
        service.reading.take(1, timeout=None)


def test_a_job_is_run_again_only_if_it_failed_for_a_passing_reason(service):
    service.reading.fill()
    service.job_faults += ["backendError", "jobRateLimitExceeded", "invalidQuery"]
    with fails("INVALID_ARGUMENT", "the job failed"):
        service.reading.take(1)
    assert len(queries(service)) == 4
    service.job_faults.append("jobInternalError")
    assert service.reading.rest() == ROWS


def test_another_project_can_pay(service):
    address = f"127.0.0.1:{service.server_port}"
    assert TableReading(address, "t", 1234, billing_project="mine").fill().rest() == ROWS
    assert {job["jobReference"]["projectId"] for job in service.jobs.values()} == {"mine"}
    assert all(f"`{PROJECT}`" in query for query in queries(service))
    with fails("INVALID_ARGUMENT", "billing_project must be a BigQuery name"):
        TableReading(address, "t", 1234, billing_project="a/../b")


def test_a_client_that_repeats_pages_is_refused(service, monkeypatch):
    monkeypatch.setattr(bigquery, "__version__", "3.34.0")
    with fails("FAILED_PRECONDITION", "3.34.0 may repeat"):
        service.reading.fill()
