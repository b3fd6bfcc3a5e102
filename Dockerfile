FROM python:3.12-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/labd \
    && /opt/labd/bin/pip install --no-cache-dir --constraint /source/requirements.lock '/source[joulescope,nvml,parquet,postgresql,scpi]'

FROM python:3.12-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libusb-1.0-0 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home --groups dialout,plugdev labd
COPY --from=build /opt/labd /opt/labd
ENV PATH=/opt/labd/bin:$PATH
USER labd
WORKDIR /home/labd
VOLUME /home/labd
EXPOSE 8765
HEALTHCHECK --interval=10s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8765/healthz')"]
ENTRYPOINT ["labd"]
CMD ["serve", "--host", "0.0.0.0"]
