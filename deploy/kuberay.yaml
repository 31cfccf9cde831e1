# A Ray cluster for KubeRay, and a job that searches on it. docs/cluster.md has the steps.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: pinnsmith
  annotations:
    # Run our commands in place of `ray start`, which contacts cloud metadata addresses and a statistics server.
    ray.io/overwrite-container-cmd: "true"
spec:
  headGroupSpec:
    rayStartParams: {}
    template:
      spec:
        containers:
          - name: head
            image: REGISTRY/pinnsmith
            command: [pinnsmith, cluster, head, --host, $(POD_IP), --port, "6379"]
            env:
              - name: POD_IP
                valueFrom: { fieldRef: { fieldPath: status.podIP } }
              - name: RAY_AUTH_TOKEN
                valueFrom: { secretKeyRef: { name: pinnsmith, key: token } }
            ports:
              - { name: gcs-server, containerPort: 6379 }
            # KubeRay's own probes ask Ray's dashboard, which does not run.
            readinessProbe: { tcpSocket: { port: 6379 }, periodSeconds: 5 }
            livenessProbe: { tcpSocket: { port: 6379 }, initialDelaySeconds: 60 }
            resources:
              limits: { cpu: "1", memory: 2Gi }
  workerGroupSpecs:
    - groupName: trials
      replicas: 8
      # Only bounds on `replicas`: there is no autoscaler.
      minReplicas: 0
      maxReplicas: 1024
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: worker
              image: REGISTRY/pinnsmith
              command: [pinnsmith, cluster, join, "pinnsmith-head-svc:6379", --wait, --cpus, "4"]
              # KubeRay's container that waits for the head needs these too, and copies `env` but not `envFrom`.
              env:
                - { name: RAY_AUTH_MODE, value: token }
                - name: RAY_AUTH_TOKEN
                  valueFrom: { secretKeyRef: { name: pinnsmith, key: token } }
              # `join` watches Ray itself. These only keep KubeRay from adding its own probes.
              readinessProbe: { exec: { command: ["true"] } }
              livenessProbe: { exec: { command: ["true"] } }
              resources:
                limits: { cpu: "4", memory: 6Gi }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: pinnsmith-search
spec:
  backoffLimit: 10 # it fails until the head answers, and each new attempt resumes the study
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: search
          image: REGISTRY/pinnsmith
          command: [pinnsmith, search, allen-cahn, --trials, "500", --ray, "pinnsmith-head-svc:6379"]
          env:
            - name: RAY_AUTH_TOKEN
              valueFrom: { secretKeyRef: { name: pinnsmith, key: token } }
            - name: PINNSMITH_STORAGE
              valueFrom: { secretKeyRef: { name: pinnsmith, key: storage } }
          resources:
            limits: { cpu: "1", memory: 4Gi }
