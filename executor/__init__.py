"""Runs checked graphs with numpy and a few native loops."""

from graphdsl.executor.scheduling.deadlines import check_deadline
from graphdsl.ops_defs.filesystem.retries import end_waits_by

end_waits_by(check_deadline)
