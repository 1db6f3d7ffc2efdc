"""Everything an operator can set, read from the environment and checked at start."""

import os
import shutil
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AliasChoices,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.urls import parse_allow_entry, parse_url

ENV_PREFIX = "CRAWL_MCP_"


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def _fold_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split_commas)]
AnyCase = BeforeValidator(_fold_case)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX,
        env_ignore_empty=True,
        validate_by_name=True,
        str_strip_whitespace=True,
        hide_input_in_errors=True,
    )

    host: str = Field("127.0.0.1", description="Address that `--http` binds. `--host` overrides it.")
    port: int = Field(
        8001,
        ge=0,
        le=65535,
        validation_alias=AliasChoices("CRAWL_MCP_PORT", "PORT"),
        description="Port that `--http` binds. Plain `PORT` works too, and `--port` overrides both.",
    )
    auth_token: SecretStr | None = Field(
        None,
        description="Bearer token that clients must send. Bound beyond loopback without one, "
        "the server makes one and prints it once.",
    )
    auth: Annotated[Literal["auto", "none"], AnyCase] = Field(
        "auto",
        description="`none` stops the server from making a token, for a port that only loopback or a "
        "gateway can reach. A token that you set is always required.",
    )
    server_names: CommaList = Field(
        [], description="Host names, besides loopback, that a server with no token answers to."
    )
    allow_origins: CommaList = Field(
        [], description="Web origins, besides the server's own, whose pages may call it."
    )
    tools: CommaList = Field(
        [], description="Tools to offer, such as `crawl_single,search_text`. Default: all."
    )
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = Field(
        "info", description="Least severe level written to stderr."
    )

    allow_hosts: CommaList = Field(
        [], description="Names, addresses or CIDR ranges that may be fetched though private."
    )
    proxy: SecretStr | None = Field(
        None,
        description="Proxy for fetches, the browser, search and a public LLM provider: `http://`, `socks5://` or "
        "`socks5h://`, then `user:password@` if it needs them, a host and a port.",
    )
    proxy_resolves_names: bool = Field(
        False,
        description="Give the proxy host names in place of checked addresses, for a server with no outside "
        "DNS. The proxy must then refuse private addresses itself.",
    )
    user_agent: str | None = Field(
        None,
        pattern=r"^[ -~]{1,500}$",
        description="Name to go by on sites and in robots.txt, in place of a browser's.",
    )
    max_calls: int = Field(256, ge=1, description="Calls in flight at once. More are told to retry.")
    deadline_s: float = Field(50, gt=0, le=3600, description="Time per call. Most clients give up at 60.")
    per_host_limit: int = Field(8, ge=1, description="Pages read at once from one host, across all callers.")
    cache_mb: int = Field(128, ge=0, description="Memory for stored pages, searches and LLM answers.")
    extract_workers: int = Field(
        min(os.cpu_count() or 1, 4),
        ge=1,
        description="Large pages turned into Markdown at once. Default: one per core, at most 4.",
    )
    ocr: bool = Field(True, description="Read scanned PDF pages and text in images with Tesseract.")
    embedding_model: str | None = Field(
        None,
        description="Sentence model that ranks passages by meaning: a Hugging Face `owner/name@revision` or a "
        "folder, with `tokenizer.json` and ONNX weights. `off` ranks by words. Default: all-MiniLM-L6-v2 (English).",
    )

    redis_url: SecretStr | None = Field(
        None,
        description="Redis or Valkey that replicas share the cache, jobs and per-host limits through: "
        "`redis://`, `rediss://` or `unix://`. Unset, jobs are kept in `DATA_DIR`.",
    )
    data_dir: Path = Field(
        Path("~/.crawl-mcp"), description="Folder for jobs, saved sites and indexes. Servers may share one."
    )
    lease_s: float = Field(
        10, ge=1, description="Time after which the jobs and host slots of a server that died go to others."
    )
    job_pages: int = Field(
        16, ge=1, description="Pages that one server reads at once for jobs, shared evenly among them."
    )
    job_keep_s: int = Field(86_400, ge=1, description="Time for which an unnamed job is kept after it ends.")
    job_mb: float = Field(1000, gt=0, description="Stored size at which a job stops.")
    all_jobs_mb: float = Field(2000, gt=0, description="Stored size of all jobs together.")

    browser: str | None = Field(
        None,
        description="Path of a Chromium, or `off`. Default: the headless shell, then Chromium or Chrome "
        "on `PATH`, then Playwright's own.",
    )
    browser_pages: int = Field(5, ge=1, description="Pages rendered at once.")
    browser_queue: int = Field(
        100, ge=0, description="Renders that may wait for a turn. More are told to retry."
    )
    browser_retire_after: int = Field(200, ge=1, description="Pages after which Chromium is replaced.")
    browser_idle_s: float = Field(300, gt=0, description="Idle time after which Chromium is closed.")
    session_idle_s: float = Field(
        86_400, gt=0, description="Idle time after which a login kept by `browse_page` is deleted."
    )

    searxng_url: SecretStr | None = Field(
        None, description="Address of a SearXNG instance that has the JSON format turned on."
    )
    search_backends: CommaList = Field(
        [],
        description="Back ends to search with, in order: `searxng`, `ddgs`, `openlibrary`. "
        "Default: all that are usable.",
    )
    download_dir: Path = Field(
        Path("~/.crawl-mcp/downloads"), description="Root of every folder that images are downloaded to."
    )
    download_quota_mb: int = Field(1000, ge=0, description="Size at which that root takes no more files.")

    api_key: SecretStr | None = Field(
        None, description="Key of an OpenAI-compatible API. Unset turns the LLM features off."
    )
    base_url: str = Field(
        "https://api.openai.com/v1",
        pattern=r"(?i)^https?://[^\s/@]+(/\S*)?$",
        description="Address of that API.",
    )
    text_model: str = Field("glm-4.7", description="Model for `llm_config`.")
    vision_model: str = Field("glm-4.6v", description="Model that analyses images.")
    llm_part_chars: int = Field(
        60_000, ge=2000, description="Most characters of a page in one LLM request. Longer pages are split."
    )

    @field_validator("allow_hosts")
    @classmethod
    def _check_allow_hosts(cls, entries: list[str]) -> list[str]:
        for entry in entries:
            parse_allow_entry(entry)
        return entries

    @field_validator("proxy")
    @classmethod
    def _check_proxy(cls, value: SecretStr | None) -> SecretStr | None:
        if value is None:
            return None
        try:
            url = urlsplit(value.get_secret_value().strip())
            has_address = url.hostname and url.port and not (url.path.strip("/") or url.query or url.fragment)
        except ValueError:  # Its message may quote the password.
            has_address = False
        if not has_address or url.scheme not in ("http", "socks5", "socks5h"):
            raise ValueError(
                "give http://, socks5:// or socks5h:// with a host and a port, such as "
                "http://user:password@proxy.example:3128, and percent-encode any / ? # in the password"
            )
        return SecretStr(f"{url.scheme}://{url.netloc}")

    @field_validator("redis_url")
    @classmethod
    def _check_redis_url(cls, value: SecretStr | None) -> SecretStr | None:
        if value is None:
            return None
        from redis.asyncio.connection import parse_url as parse_redis_url  # Slow to load.

        text = value.get_secret_value().strip()
        text = "redis" + text.removeprefix("valkey") if text.startswith(("valkey://", "valkeys://")) else text
        try:
            parts, url = parse_redis_url(text), urlsplit(text)
            usable = ("host" in parts or "path" in parts) and "@" not in url.path + url.query + url.fragment
        except ValueError:  # Its message may quote the password.
            usable = False
        if not usable:
            raise ValueError(
                "give redis://, rediss:// or unix:// with an address, such as redis://:password@valkey:6379/0, "
                "and percent-encode any / ? # in the password"
            )
        return SecretStr(text)

    @field_validator("searxng_url")
    @classmethod
    def _check_searxng_url(cls, value: SecretStr | None) -> SecretStr | None:
        if value is None:
            return None
        try:
            url = parse_url(value.get_secret_value()).with_query(None).with_fragment(None)
        except CrawlError:
            raise ValueError("give an http(s) URL, such as http://localhost:8080") from None
        # People paste the address of the search page as readily as that of the instance.
        return SecretStr(str(url).rstrip("/").removesuffix("/search" if url.name else ""))

    @field_validator("search_backends")
    @classmethod
    def _check_search_backends(cls, entries: list[str], info: ValidationInfo) -> list[str]:
        names = [entry.lower() for entry in entries]
        if not set(names) <= {"searxng", "ddgs", "openlibrary"}:
            raise ValueError("the back ends are searxng, ddgs and openlibrary")
        if "searxng" in names and not info.data.get("searxng_url"):
            raise ValueError(f"searxng needs {ENV_PREFIX}SEARXNG_URL")
        return names

    @field_validator("allow_origins")
    @classmethod
    def _check_allow_origins(cls, entries: list[str]) -> list[str]:
        if not all("://" in entry for entry in entries):
            raise ValueError("give each origin with its scheme, such as https://app.example.com")
        return [entry.lower().rstrip("/") for entry in entries]

    @field_validator("browser")
    @classmethod
    def _check_browser(cls, value: str | None) -> str | None:
        if value is None or value.lower() == "off":
            return value and "off"
        if path := shutil.which(value):
            return path
        raise ValueError(f"{value!r} is not an executable file; give the path of a Chromium, or 'off'")


def load_settings(host: str | None = None, port: int | None = None) -> Settings:
    """The environment's settings, under the command line's. An error names each bad variable, but no value."""
    flags: dict[str, Any] = {"host": host, "CRAWL_MCP_PORT": port}
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        lines = ["Invalid settings."]
        for problem in error.errors():
            name = str(problem["loc"][0])
            variable = name if name.isupper() else ENV_PREFIX + name.upper()
            lines.append(f"{variable}: {problem['msg'].removeprefix('Value error, ')}")
        raise CrawlError(ErrorCode.INVALID_ARGUMENT, "\n".join(lines)) from None
