import pytest

from tactful.text.names import names, subject


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ana works at Acme Labs in Porto.", {"ana", "acme labs", "porto"}),
        ("It was J. R. Lloyd's idea, O'Neil said.", {"j r lloyd", "o'neil"}),
        ("She joined the Bank of England.", {"bank of england"}),
        ("We met Ana and Ben.", {"ana", "ben"}),
        ("张伟在阿里巴巴用Python写《三体》", {"张伟", "阿里巴巴", "python", "三体"}),
    ],
)
def test_names_are_found_in_running_text(text, expected):
    assert expected <= set(names(text))


def test_exclamations_and_pronouns_are_not_names():
    assert names("Wow! Great, I'm glad. The end is near. That's it.") == []


def test_a_title_is_the_subject_and_matches_its_mentions():
    assert subject("…", "The Palace of Angels (1970 film)", []) in names("He made The Palace of Angels.")


def test_an_untitled_text_is_about_the_name_that_opens_it():
    for text, expected in [("Min Dikkha ruled Arakan.", "min dikkha"), ("She ruled Arakan.", None)]:
        assert subject(text, None, names(text)) == expected
