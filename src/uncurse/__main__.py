"""`python -m uncurse` is the `uncurse` command."""

from uncurse.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
