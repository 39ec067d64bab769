# EXTRAS=gpu with TORCH_INDEX=https://pypi.org/simple builds the image for GPU workers.
FROM python:3.14-slim-trixie AS build
ARG EXTRAS=""
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PATH=/opt/sidewalk/bin:$PATH
WORKDIR /source
COPY requirements.txt ./
# hadolint ignore=DL3013
RUN python -m venv /opt/sidewalk \
    && pip install --no-cache-dir --only-binary :all: --no-deps --index-url "$TORCH_INDEX" --constraint requirements.txt torch \
    && pip install --no-cache-dir --only-binary :all: --requirement requirements.txt
COPY pyproject.toml README.md LICENSE NOTICE ./
COPY pipeline pipeline
COPY sidewalk sidewalk
COPY sidewalk_app sidewalk_app
COPY templates templates
COPY static static
# hadolint ignore=DL3013
RUN pip install --no-cache-dir --only-binary :all: --constraint requirements.txt ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.14-slim-trixie
RUN useradd --uid 10001 --create-home sidewalk \
    && install --directory --owner sidewalk /data /photos /models
COPY --from=build /opt/sidewalk /opt/sidewalk
ENV PATH=/opt/sidewalk/bin:$PATH \
    SIDEWALK_DATA=/data \
    SIDEWALK_STORAGE=/photos \
    SIDEWALK_MODELS=/models/converted \
    HF_HOME=/models/downloaded
USER 10001
WORKDIR /data
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=15s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/', timeout=10)"]
ENTRYPOINT ["sidewalk"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000", "--no-worker"]
