"""How much a pair file may ask of us. docs/pair-files.md lists the same numbers."""

# Past these, the row is a `BadRow`.
MAX_SENTENCE_BYTES = 20_000  # In UTF-8. An export refuses longer sentences too.
MAX_LABEL_CHARACTERS = 100
MAX_NAME_CHARACTERS = 4_096  # An id, a group or the name of a photo.
MAX_LINES_IN_A_ROW = 1_000  # A quote that stays open for longer is taken for a stray one.

MAX_PHOTO_BYTES = 64 * 2**20  # A larger photo is a bad one, here and in an export.

# Past these, the file is refused.
MAX_LINE_CHARACTERS = 1_000_000  # Also an item of a JSON array, and a row of Parquet.
MAX_LINES_ABOVE_HEADER = 50
MAX_WORKBOOK_BYTES = 512 * 2**20  # Unpacked, since a workbook's strings are held in memory.
MAX_LABELS = 100  # Distinct labels. Whoever collects the labels enforces it.
