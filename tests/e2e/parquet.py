"""Reads files with DuckDB's library, as another engine would: the hub's own SQL cannot."""

import ctypes
import os

from hub import REPOSITORY


def duckdb(sql):
    """The one text value that a query yields."""
    directory = os.environ.get("DUCKDB_DIR", REPOSITORY / ".deps" / "duckdb")
    library = ctypes.CDLL(f"{directory}/libduckdb.so")
    library.duckdb_value_varchar.restype = library.duckdb_result_error.restype = ctypes.c_char_p
    database, connection, result = ctypes.c_void_p(), ctypes.c_void_p(), (ctypes.c_uint64 * 8)()
    library.duckdb_open(None, ctypes.byref(database))
    library.duckdb_connect(database, ctypes.byref(connection))
    failed = library.duckdb_query(connection, sql.encode(), result)
    assert not failed, library.duckdb_result_error(result)
    return library.duckdb_value_varchar(result, ctypes.c_uint64(0), ctypes.c_uint64(0)).decode()
