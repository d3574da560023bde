import pytest

from faithsteer.models.loading import load_model
from faithsteer.workflows.build import BuildOptions, build


@pytest.fixture(scope="session")
def small_t5(no_user_settings):
    return load_model("google/flan-t5-small")


@pytest.fixture(scope="session")
def small_build(small_t5, tmp_path_factory):
    directory = tmp_path_factory.mktemp("built")
    build(small_t5, BuildOptions(source="sample", rules="VS,CA,NI", limit=48, edits_per_pair=2), directory)
    return directory
