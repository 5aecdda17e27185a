"""One reading path, from files, frames and arrays to typed columns and blocks of rows."""
