from det.cli import main

raise SystemExit(main())
