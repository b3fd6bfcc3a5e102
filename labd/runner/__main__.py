"""Loads the measuring process, and runs it."""

from labd.host.garbage_collection import loading_for_good

if __name__ == "__main__":
    # Searching what is imported for garbage would slow the start, and later delay a stamp.
    with loading_for_good():
        from labd.runner.process.main import main

    main()
