import pytest

from tests.support.redis import serve_redis
from tests.support.server import serve


@pytest.fixture(scope="module")
async def redis():
    async with serve_redis() as redis:
        yield redis


@pytest.fixture(scope="module")
async def replica(redis):
    async with serve(redis_url=redis.url, lease_s=1) as replica:
        yield replica


@pytest.fixture(params=["sqlite", "redis"])
def either(request, server, replica):
    return server if request.param == "sqlite" else replica
