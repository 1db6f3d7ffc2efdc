# Leave this out if you have a Redis or Valkey, and point CRAWL_MCP_REDIS_URL at that.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: crawl-mcp-valkey
spec:
  serviceName: crawl-mcp-valkey
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: crawl-mcp-valkey}
  template:
    metadata:
      labels: {app.kubernetes.io/name: crawl-mcp-valkey}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: valkey
          image: valkey/valkey:9-alpine
          # Every write reaches the disk before it is confirmed, so a job reported as done survives a crash.
          # With the snapshot's file name, Valkey takes over a snapshot in the volume. It would otherwise start empty.
          args:
            [valkey-server, --requirepass, $(VALKEY_PASSWORD), --appendonly, "yes", --appendfsync, always,
             --appendfilename, dump.rdb, --save, "", --maxmemory, 3gb]
          env:
            - name: VALKEY_PASSWORD
              valueFrom:
                secretKeyRef: {name: crawl-mcp, key: VALKEY_PASSWORD}
          ports:
            - {name: valkey, containerPort: 6379}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {cpu: "1", memory: 4Gi}
          readinessProbe:
            tcpSocket: {port: valkey}
            periodSeconds: 2
          livenessProbe:
            tcpSocket: {port: valkey}
            initialDelaySeconds: 10
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 8Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: crawl-mcp-valkey
spec:
  selector: {app.kubernetes.io/name: crawl-mcp-valkey}
  ports:
    - {name: valkey, port: 6379, targetPort: valkey}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: crawl-mcp-valkey
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: crawl-mcp-valkey}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: crawl-mcp}
      ports:
        - {port: 6379}
