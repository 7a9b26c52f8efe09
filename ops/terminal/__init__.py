"""The `memspace memory` command."""
