"""Windows' own needs: host checks, long paths, DLL placement and locked files."""
