"""`python -m glt_tf`, or `glt`."""

from glt_tf.commands.main import main

if __name__ == "__main__":
    main()
