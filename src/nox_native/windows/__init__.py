"""Windows: host checks, long paths, DLL placement and locked files. `system` holds the calls that only it has."""
