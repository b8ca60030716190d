# The server alone: no compiler, since clients build their own code objects.
ARG BASE=docker.io/library/python:3.11.14-slim-bookworm

FROM ${BASE} AS build
RUN python3 -m venv /opt/wavepool
COPY deploy/requirements.txt /src/
RUN /opt/wavepool/bin/pip install --no-cache-dir --no-deps --only-binary :all: -r /src/requirements.txt
COPY pyproject.toml README.md /src/
COPY client /src/client
COPY server /src/server
RUN /opt/wavepool/bin/pip install --no-cache-dir --no-deps /src \
 && /opt/wavepool/bin/pip uninstall --yes pip setuptools

FROM ${BASE}
COPY --from=build /opt/wavepool /opt/wavepool
RUN install -d -o 65534 -g 65534 /var/cache/wavepool
ENV PATH=/opt/wavepool/bin:/usr/local/bin:/usr/bin:/bin \
    WAVEPOOL_LISTEN=0.0.0.0:7470 \
    WAVEPOOL_METRICS=0.0.0.0:9470 \
    WAVEPOOL_CACHE=/var/cache/wavepool
USER 65534:65534
# The only place written to, so the root file system can be read-only.
VOLUME /var/cache/wavepool
EXPOSE 7470 9470
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s \
  CMD ["python3", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['WAVEPOOL_METRICS'].rpartition(':')[2])); c.request('GET', '/livez'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["wavepool"]
CMD ["serve"]
