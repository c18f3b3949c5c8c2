from nox_native.cli import main

raise SystemExit(main())
