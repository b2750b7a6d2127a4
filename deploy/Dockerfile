FROM python:3.12-slim
RUN apt-get update && apt-get install -y --no-install-recommends chromium git nodejs npm tk xvfb && rm -rf /var/lib/apt/lists/*
COPY . /opt/tercet
RUN pip install --no-cache-dir "/opt/tercet[cluster,web]" && useradd --create-home tercet && install -d -o tercet /data
USER tercet
WORKDIR /data
ENV AEGRA_CONFIG=/opt/tercet/langgraph.json TERCET_HOME=/data/home
CMD ["uvicorn", "aegra_api.main:app", "--host", "0.0.0.0", "--port", "2026"]
