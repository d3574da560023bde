from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def cache_directory(tmp_path_factory, monkeypatch):
    directory = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("FAITHSTEER_CACHE", str(directory))
    return directory


@pytest.fixture(autouse=True)
def no_registered_secrets(monkeypatch):
    monkeypatch.setattr("faithsteer.utils.redaction._registered_secrets", set())


@pytest.fixture(scope="session", autouse=True)
def no_user_settings():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAITHSTEER_CACHE", "off")
        patch.delenv("OPENAI_API_KEY", raising=False)
        patch.delenv("OPENAI_BASE_URL", raising=False)
        yield


@pytest.fixture(scope="session")
def shared_data():
    directory = Path(__file__).parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("needs the e-SNLI and concept data in ../shared/data")
    return directory
