FROM python:3.11-slim AS build
RUN python -m venv /opt/awareness
COPY . /source
RUN /opt/awareness/bin/pip install --no-cache-dir -c /source/constraints.txt /source

FROM python:3.11-slim
COPY --from=build /opt/awareness /opt/awareness
RUN useradd --uid 10001 awareness && install -d -o awareness -m 700 /data
USER 10001
WORKDIR /data
# The volume holds the downloaded model.
ENV PATH=/opt/awareness/bin:$PATH HOME=/data \
    AWARENESS_DATA_DIR=/data/state AWARENESS_CACHE_DIR=/data/cache
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=2m --interval=10s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
CMD ["awareness", "web", "--host", "0.0.0.0", "--port", "8000"]
