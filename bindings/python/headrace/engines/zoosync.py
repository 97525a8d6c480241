"""The name that ZooPipe's documentation uses."""

from headrace.engines.zooparallel import ZooParallelPoolEngine

ZoosyncPoolEngine = ZooParallelPoolEngine
