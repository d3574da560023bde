import pytest

from faithsteer.text.language import is_foreign


@pytest.mark.parametrize(
    "text",
    [
        "Un homme joue de la guitare. Un homme fait de la musique.",
        "Deux chiens courent. Les animaux sont dehors.",
        "Une femme lit un livre. Une femme dort dans son lit.",
        "Ein Mann spielt Gitarre. Ein Mann macht Musik und singt.",
        "Un hombre toca la guitarra. Un hombre hace música.",
        "Mies soittaa kitaraa puistossa. Mies tekee musiikkia.",
        "Мужчина играет на гитаре.",
        "一个男人在弹吉他。",
    ],
)
def test_is_foreign_detects_other_languages(text):
    assert is_foreign(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Dogs.",
        "3 + 4 = 7",
        "teh dgo is runing outsdie",
        "A MAN EATS CRÈME BRÛLÉE",
        "A man rides in the Tour de France near La Rochelle.",
        "Los Angeles beat Las Vegas.",
        "A chef serves pico de gallo and chili con carne.",
        "The sign reads 出口.",
        "Kwame Nkosi meets Siobhan Nguyen.",
    ],
)
def test_is_foreign_accepts_short_or_unusual_english(text):
    assert not is_foreign(text)
