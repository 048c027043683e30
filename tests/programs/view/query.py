"""query.py QUERY...: prints the rows of each DuckDB query, as one JSON list."""

import json
import sys

import duckdb

json.dump([duckdb.sql(query).fetchall() for query in sys.argv[1:]], sys.stdout, default=float)
