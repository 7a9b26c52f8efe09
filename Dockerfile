FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/memspace && /opt/memspace/bin/pip install --no-cache-dir /source

FROM python:3.13-slim
COPY --from=build /opt/memspace /opt/memspace
RUN useradd --uid 10001 --no-create-home memspace && install -d -o memspace -m 700 /data
USER memspace
ENV PATH=/opt/memspace/bin:$PATH MEMSPACE_DATA_DIR=/data MEMSPACE_HOST=0.0.0.0
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["memspace"]
CMD ["serve"]
