"""Runs the dagcut command."""

from _dagcut_command import main

if __name__ == "__main__":
    main()
