
# The Home Assistant add-on. make-addon.sh puts this stage after the container's.
FROM box AS addon
# The Supervisor's /data is root's. start.py reads it, and then gives up root.
USER root
RUN apt-get update \
    && apt-get install -y --no-install-recommends nginx-light \
    && rm -rf /var/lib/apt/lists/*
COPY start.py ingress.conf /opt/gaitwatch/addon/
RUN chmod -R a+rX /opt/gaitwatch/addon
ENV GAITWATCH_CONFIG=/tmp/gaitwatch/gaitwatch.toml
# The Supervisor would restart an unhealthy add-on, and a restart mends no lost camera.
HEALTHCHECK NONE
ENTRYPOINT ["python", "/opt/gaitwatch/addon/start.py"]
