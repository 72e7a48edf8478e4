from cervix_models.cli import main

raise SystemExit(main())
