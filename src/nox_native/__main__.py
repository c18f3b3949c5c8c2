from nox_native.cli.main import main

raise SystemExit(main())
