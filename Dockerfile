# HTTP:   docker run -p 127.0.0.1:8001:8001 crawl-mcp
# stdio:  docker run -i --rm crawl-mcp crawl-mcp
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS build
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        binutils ca-certificates python3-pip \
    && python3 -m venv --without-pip /opt/venv
ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore
WORKDIR /src
# pip compiles the bytecode, which a read-only container could not cache for itself. Binaries lose their
# symbols, except those with a library path: wheel tools have patched them, and strip can corrupt that.
# onnxruntime ships a second copy of itself for C programs, and tools for converting models.
COPY requirements.lock ./
RUN pip --python /opt/venv/bin/python install --no-deps --requirement requirements.lock \
    && find /opt/venv -type f \( -name '*.so' -o -name node \) ! -path '*.libs/*' \
        -exec sh -c 'readelf --dynamic "$1" | grep -q PATH || strip "$1"' sh {} \; \
    && cd /opt/venv/lib/python3*/site-packages/onnxruntime \
    && rm -r capi/libonnxruntime.so.* quantization tools transformers
COPY pyproject.toml README.md LICENSE ./
COPY app app
RUN pip --python /opt/venv/bin/python install --no-deps . \
    && pip --python /opt/venv/bin/python check
RUN HF_HUB_CACHE=/opt/models /opt/venv/bin/python -m crawl_mcp.answer.model_files && chmod -R a+rX /opt/models

FROM ${BASE_IMAGE}
# Chromium's package asks for two sets of desktop tools that the headless shell never runs, and they
# bring Mesa and LLVM with them. An empty package stands in for both. The Vulkan layer is a debugging aid.
# Playwright's driver needs libatomic1. Tesseract's Latin model loses its word list, which takes 89 MB and
# adds almost nothing to its accuracy.
RUN mkdir -p /tmp/no-desktop/DEBIAN \
    && printf '%s\n' 'Package: no-desktop' 'Version: 1' 'Architecture: all' \
        'Maintainer: crawl-mcp contributors' 'Provides: x11-utils, xdg-utils' \
        'Description: Stands in for desktop tools' > /tmp/no-desktop/DEBIAN/control \
    && dpkg-deb --build /tmp/no-desktop \
    && dpkg --install /tmp/no-desktop.deb \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates chromium-headless-shell fonts-liberation fonts-wqy-microhei libatomic1 python3 tini \
        tesseract-ocr tesseract-ocr-chi-sim tesseract-ocr-chi-tra tesseract-ocr-script-latn \
    && (cd /usr/share/tesseract-ocr/5/tessdata \
        && combine_tessdata -u Latin.traineddata Latin. \
        && rm Latin.lstm-word-dawg \
        && combine_tessdata Latin. \
        && rm Latin.lstm* Latin.version) \
    && apt-get clean \
    && rm -rf /usr/lib/chromium/libVkLayer_khronos_validation.so /var/lib/apt/lists/* /tmp/no-desktop* \
        /usr/share/locale/* /usr/share/man/* \
    && groupadd --gid 10001 crawl \
    && useradd --uid 10001 --gid 10001 --no-log-init --home-dir /tmp --shell /usr/sbin/nologin crawl \
    && install -d -o 10001 -g 10001 /data /data/downloads \
    && chmod 755 /var/tmp /run/lock
COPY --from=build /opt/venv /opt/venv
COPY --from=build /opt/models /opt/models

ENV PATH=/opt/venv/bin:$PATH HOME=/tmp HF_HUB_CACHE=/opt/models LANG=C.UTF-8 \
    CRAWL_MCP_DATA_DIR=/data CRAWL_MCP_DOWNLOAD_DIR=/data/downloads
USER 10001:10001
WORKDIR /data
EXPOSE 8001

# Over stdio there is no port to ask. http.client, unlike urllib, ignores proxy variables.
HEALTHCHECK --interval=15s --timeout=5s --start-period=20s \
    CMD ! grep -q -e --http /proc/1/cmdline || python -S -c "import http.client, sys; \
server = http.client.HTTPConnection('127.0.0.1', ${CRAWL_MCP_PORT:-${PORT:-8001}}); \
server.request('GET', '/healthz'); sys.exit(server.getresponse().status != 200)"

ENTRYPOINT ["tini", "-s", "--"]
CMD ["crawl-mcp", "--http", "--host", "0.0.0.0"]
