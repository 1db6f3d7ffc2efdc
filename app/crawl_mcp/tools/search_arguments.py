"""The parameters of the search tools."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from crawl_mcp.search.images import ImageRequest
from crawl_mcp.search.query import PERIODS, Kind, SafeSearch, SearchRequest, TimeLimit
from crawl_mcp.search.regions import NO_REGION, parse_region
from crawl_mcp.tools.arguments import Arguments

DEFAULT_ANALYSIS_PROMPT = "Describe this image in detail, in the language of the search query."

_IMAGE_FILTERS = ("size", "color", "type_image", "layout")
_SYNONYMS = {"strict": "on", "grey": "Gray"} | {word: letter for letter, word in PERIODS.items()}


def _one_line(text: str) -> str:
    if not text.strip():
        raise ValueError("give something to search for")
    return " ".join(text.split())


def _known_region(typed: str) -> str:
    parse_region(typed)
    return typed


def _synonym(value: object) -> object:
    return _SYNONYMS.get(value.strip().lower(), value) if isinstance(value, str) else value


Synonyms = BeforeValidator(_synonym)
Terms = Annotated[str, Field(max_length=2000, description="What to search for."), AfterValidator(_one_line)]
RegionCode = Annotated[
    str,
    Field(description="Country-language, as us-en or cn-zh. wt-wt is none."),
    AfterValidator(_known_region),
]
MaxResults = Annotated[int, Field(ge=1, le=100, description="Most hits.")]
Color = Literal[
    "color", "Monochrome", "Red", "Orange", "Yellow", "Green", "Blue", "Purple", "Pink", "Brown",
    "Black", "Gray", "Teal", "White",
]  # fmt: skip


class SearchArguments(Arguments):
    query: Terms
    region: RegionCode = NO_REGION

    def to_query(self, kind: Kind) -> SearchRequest:
        sent: dict[str, Any] = self.model_dump(exclude_none=True)
        return SearchRequest(
            kind,
            self.query,
            parse_region(self.region),
            image_filters=tuple((name, sent[name]) for name in _IMAGE_FILTERS if name in sent),
            **{name: sent[name] for name in ("safesearch", "timelimit", "max_results") if name in sent},
        )


class BookArguments(SearchArguments):
    max_results: MaxResults = 10


class FilteredArguments(SearchArguments):
    safesearch: Annotated[SafeSearch, Synonyms] = Field("moderate", description="Adult content filter.")
    timelimit: Annotated[TimeLimit | None, Synonyms] = Field(
        None, description="Past day, week, month or year."
    )
    max_results: MaxResults = 10


class ReadingArguments(FilteredArguments):
    read: int = Field(
        0, ge=0, le=10, description="Also read this many top hits, adding `passages` that answer the query."
    )


class ImageArguments(FilteredArguments):
    size: Literal["Small", "Medium", "Large", "Wallpaper"] | None = Field(None, description="Image size.")
    color: Annotated[Color | None, Synonyms] = Field(None, description="Main colour.")
    type_image: Literal["photo", "clipart", "gif", "transparent", "line"] | None = Field(
        None, description="Image type."
    )
    layout: Literal["Square", "Tall", "Wide"] | None = Field(None, description="Image shape.")
    download: bool = Field(False, description="Save the images on the server.")
    download_count: int | None = Field(
        None, ge=0, description="Download or analyse only this many. 0 is all."
    )
    output_dir: str = Field(
        "./downloads/images", max_length=200, description="Folder inside the download root."
    )
    analyze: bool = Field(False, description="Describe the images with the server's vision model.")
    analysis_prompt: str = Field(
        DEFAULT_ANALYSIS_PROMPT, max_length=20_000, description="What to ask of each image."
    )
    analyze_concurrent: int = Field(3, ge=1, le=100, description="Analyses at once.")

    def to_image_request(self) -> ImageRequest:
        prompt = self.analysis_prompt.strip()
        if prompt in ("", DEFAULT_ANALYSIS_PROMPT):
            prompt = f"{DEFAULT_ANALYSIS_PROMPT}\nSearch query: {self.query}"
        return ImageRequest(
            self.to_query("images"),
            output_dir=self.output_dir if self.download else None,
            prompt=prompt if self.analyze else None,
            limit=self.download_count or None,
            analyses_at_once=self.analyze_concurrent,
        )
