from pi_memory.cli import main

raise SystemExit(main())
