# For amd64 and arm64. Build it in the repository's root:
#   docker build -f systemd/container/Dockerfile -t gaitwatch .
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS python
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 \
    && rm -rf /var/lib/apt/lists/*
ENV ORT_DISABLE_TELEMETRY=1 \
    LANG=C.UTF-8 \
    GAITWATCH_MODEL=/opt/gaitwatch/model \
    PATH=/opt/gaitwatch/venv/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

FROM python AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY models models
COPY tools/gaitwatch_lab tools/gaitwatch_lab
COPY edge edge
# The page reads its remedies from here, through a link in edge/.
COPY docs/troubleshooting.md docs/
COPY systemd/container/entry.sh /opt/gaitwatch/
RUN python3 -m venv /opt/gaitwatch/venv \
    && pip install --no-cache-dir --only-binary :all: . \
    && gaitwatch model fetch \
    && chmod 755 /opt/gaitwatch/entry.sh \
    && chmod -R a+rX /opt/gaitwatch

FROM python AS box
COPY --from=build /opt/gaitwatch /opt/gaitwatch
RUN groupadd --gid 10001 gaitwatch \
    && useradd --uid 10001 --gid gaitwatch --groups video --home-dir /data \
        --shell /usr/sbin/nologin gaitwatch \
    && install -d -m 700 -o gaitwatch -g gaitwatch /data
ENV GAITWATCH_CONFIG=/data/gaitwatch.toml \
    GAITWATCH_STATE=/data/state
USER 10001
WORKDIR /data
VOLUME /data
# A health check may exit only with 0 or 1, and `status` gives 2 if nothing runs.
HEALTHCHECK --interval=60s --timeout=30s --start-period=120s \
    CMD gaitwatch status >/dev/null || exit 1
ENTRYPOINT ["/opt/gaitwatch/entry.sh"]
