"""The one table of column and label spellings."""

# Compared without case, spaces or punctuation. Where a file has several, the earliest wins.
COLUMNS: dict[str, tuple[str, ...]] = {
    "premise": (
        *("premise", "sentence1", "sentence_a", "sent1", "s1", "text1", "text_a", "context"),
        *("前提", "句子1"),
    ),
    "hypothesis": (
        *("hypothesis", "sentence2", "sentence_b", "sent2", "s2", "text2", "text_b"),
        *("假设", "句子2"),
    ),
    "label": (
        *("gold_label", "label", "labels", "label_text", "gold", "entailment_judgment"),
        *("entailment_label", "class", "relation", "标签"),
    ),
    "image": (
        *("image", "image_path", "image_file", "image_filename", "image_name", "image_id"),
        *("image_url", "images", "img", "img_path", "photo", "photo_path", "photo_file"),
        *("photo_url", "photos", "picture", "图片"),
    ),
    "caption": ("captionID", "Flickr30K_ID"),
    "id": ("id", "pairID", "uid", "guid", "idx", "index", "编号"),
    "group": (),
    "teacher": ("teacher_probabilities",),
}

# Prodigy keeps the label that it offered, and says in `answer` whether the annotator agreed.
PRODIGY_COLUMNS = frozenset({"_input_hash", "_task_hash", "_view_id"})
PRODIGY_REFUSALS = ("reject", "ignore")

# SNLI writes "-" where its annotators disagreed and the hub's copies -1; withheld test labels
# are "hidden". The rest is how pandas, R, SQL and Excel write a missing value.
NO_LABEL = frozenset({"", "-", "-1", "hidden", "nan", "na", "n/a", "null", "#n/a"})
NO_IMAGE = frozenset({"", "-", "none", "nan", "na", "n/a", "null", "#n/a", "[]"})
