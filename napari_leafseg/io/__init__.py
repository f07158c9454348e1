"""Reading and writing images, annotations, models, projects and exports."""
