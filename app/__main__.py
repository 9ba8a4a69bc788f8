"""`python -m digitlab.app` is the same as `digitlab`."""

from digitlab.app.cli import main

if __name__ == "__main__":
    main()
