"""Builds everything once, and closes it in reverse."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from crawl_mcp.admission import Admission
from crawl_mcp.answer.embedder import Embedder
from crawl_mcp.answer.presenter import Presenter
from crawl_mcp.answer.ranker import Ranker
from crawl_mcp.ask.service import Asker
from crawl_mcp.browser.renderer import Renderer
from crawl_mcp.cache.store import MemoryStore, Store
from crawl_mcp.crawl.page import PageReader, build_page_reader
from crawl_mcp.crawl.robots import Robots
from crawl_mcp.crawl.service import Crawler
from crawl_mcp.crawl.site_map import SiteMapper
from crawl_mcp.crawl.site_reader import SiteReader
from crawl_mcp.crawl.sitemaps import Sitemaps
from crawl_mcp.extract.document import WORKER_PRELOAD
from crawl_mcp.index.knowledge import Knowledge
from crawl_mcp.jobs.service import Jobs
from crawl_mcp.llm.service import Llm
from crawl_mcp.meter import Meter
from crawl_mcp.net.client import HttpClient
from crawl_mcp.net.dial import Dialer
from crawl_mcp.net.guard import AddressGuard
from crawl_mcp.net.hosts import HostLimits
from crawl_mcp.net.proxy import OutboundProxy
from crawl_mcp.search.downloads import Downloads
from crawl_mcp.search.service import Search
from crawl_mcp.sessions.service import Sessions
from crawl_mcp.sessions.store import SqliteSessionStore
from crawl_mcp.settings import Settings
from crawl_mcp.workers.pool import WorkerPool

if TYPE_CHECKING:
    from crawl_mcp.cache.redis_connection import RedisConnection


@dataclass(frozen=True)
class Services:
    settings: Settings
    admission: Admission
    meter: Meter
    store: Store
    redis: "RedisConnection | None"
    hosts: HostLimits
    http: HttpClient
    workers: WorkerPool
    embedder: Embedder
    ranker: Ranker
    presenter: Presenter
    sessions: Sessions
    renderer: Renderer
    llm: Llm
    search: Search
    downloads: Downloads
    reader: PageReader
    crawler: Crawler
    mapper: SiteMapper
    jobs: Jobs
    knowledge: Knowledge
    asker: Asker


@asynccontextmanager
async def open_services(
    settings: Settings, meter: Meter | None = None, serving: bool = True, workers: WorkerPool | None = None
) -> AsyncIterator[Services]:
    """A process that is not `serving` is short-lived, and takes on none of the servers' background work.

    It may bring `workers` that it started earlier.
    """
    async with AsyncExitStack() as stack:
        own = stack.enter_async_context
        store: Store = MemoryStore(settings.cache_mb * 1_000_000)
        hosts, redis = HostLimits(settings.per_host_limit), None
        sessions = Sessions(SqliteSessionStore(settings.data_dir, settings.session_idle_s))
        if settings.redis_url:
            # The client takes a noticeable time to load, which a server on its own need not spend.
            from crawl_mcp.cache.redis_connection import RedisConnection
            from crawl_mcp.cache.redis_store import RedisStore
            from crawl_mcp.net.shared_hosts import SharedHostLimits
            from crawl_mcp.sessions.redis_store import RedisSessionStore

            redis = await own(aclosing(RedisConnection(settings.redis_url.get_secret_value())))
            store = RedisStore(redis, settings.cache_mb * 1_000_000)
            sessions = Sessions(RedisSessionStore(redis, settings.session_idle_s))
            hosts = await own(aclosing(SharedHostLimits(settings.per_host_limit, redis, settings.lease_s)))
        meter = meter or Meter()
        guard = AddressGuard(settings.allow_hosts)
        proxy = (
            OutboundProxy(settings.proxy, guard, settings.proxy_resolves_names) if settings.proxy else None
        )
        if not workers:
            workers = await own(aclosing(WorkerPool(settings.extract_workers, WORKER_PRELOAD)))
            workers.warm_up()
        proxy_url = settings.proxy.get_secret_value() if settings.proxy else None
        embedder = await own(aclosing(Embedder(settings.embedding_model, proxy_url)))
        ranker = Ranker(workers, embedder)
        presenter = Presenter(workers, ranker)
        http = await own(aclosing(HttpClient(guard, hosts, proxy, settings.user_agent)))
        llm = await own(aclosing(Llm(settings, store, workers)))
        renderer = await own(aclosing(Renderer(settings, Dialer(guard, proxy), sessions)))
        reader = build_page_reader(settings, guard, hosts, http, renderer, sessions, workers, store, meter)
        robots = Robots(http, settings.user_agent)
        sitemaps = Sitemaps(http, workers, robots)
        crawler = Crawler(
            settings, reader, SiteReader(reader, robots, sitemaps, hosts), workers, llm, embedder
        )
        jobs = await own(aclosing(Jobs(crawler, redis, serving)))
        knowledge = await own(aclosing(Knowledge(settings, jobs, workers, embedder, serving)))
        yield Services(
            settings=settings,
            admission=Admission(settings.max_calls),
            meter=meter,
            store=store,
            redis=redis,
            hosts=hosts,
            http=http,
            workers=workers,
            embedder=embedder,
            ranker=ranker,
            presenter=presenter,
            sessions=sessions,
            renderer=renderer,
            llm=llm,
            search=await own(aclosing(Search(settings, store))),
            downloads=Downloads(settings.download_dir, settings.download_quota_mb * 1_000_000),
            reader=reader,
            crawler=crawler,
            mapper=SiteMapper(crawler, sitemaps, ranker),
            jobs=jobs,
            knowledge=knowledge,
            asker=Asker(crawler, http, sessions, jobs, knowledge, ranker),
        )
