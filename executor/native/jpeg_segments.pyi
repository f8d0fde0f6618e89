def needed_segments(file: bytes) -> tuple[bytes, int, int, int, bool, int] | None:
    """The header without metadata and stray bytes, or None if the file ends within it.

    After it come: the place in it of the frame, or -1; where the coded pixels start in the file;
    the components in the first scan, or 0 if restart markers break it up; whether there is a JFIF
    segment; and the colour transform of an Adobe segment, or -1.
    """
